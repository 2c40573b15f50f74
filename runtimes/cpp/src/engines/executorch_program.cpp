#include "executorch_program.h"

#include <executorch/extension/memory_allocator/malloc_memory_allocator.h>
#include <executorch/runtime/executor/method.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/platform/runtime.h>

#include <cstdlib>
#include <mutex>

#include "engines.h"

// The wheel has these, but not their header.
namespace executorch::extension::threadpool {
class ThreadPool {
  public:
    size_t get_thread_count() const;
    bool _unsafe_reset_threadpool(uint32_t threads);
};
ThreadPool *get_threadpool();
}  // namespace executorch::extension::threadpool

namespace edward {
namespace {

namespace et = executorch::runtime;
namespace pool = executorch::extension::threadpool;
using executorch::aten::ScalarType;
using executorch::aten::TensorImpl;

// All the programs of a process share one thread pool and one workspace.
std::mutex executorch_turn;
int open_programs = 0;

// It would tell the user of every file that it reads to count the cores.
void start_quietly() {
    et::runtime_init();
    static const auto emit = et::get_pal_impl()->emit_log_message;
    const auto emit_faults = [](et_timestamp_t time, et_pal_log_level_t level, auto... rest) {
        if (level != kDebug && level != kInfo) emit(time, level, rest...);
    };
    et::register_pal(et::PalImpl::create(emit_faults, __FILE__));
}

void size_thread_pool(int threads) {
    const size_t running = pool::get_threadpool()->get_thread_count();
    if (running == size_t(threads)) return;
    if (open_programs) {  // They would go on using the old pool after it is freed.
        throw Error(EDWARD_BAD_ARGUMENT,
                    "ExecuTorch has one thread pool for a process, and it is in use with " +
                        std::to_string(running) +
                        ".\nOpen every ExecuTorch bundle with as many, or close the others first.");
    }
    pool::get_threadpool()->_unsafe_reset_threadpool(threads);
}

// Lends parts of the file, and pages out those that XNNPACK has repacked.
class BlobLoader : public et::DataLoader {
  public:
    explicit BlobLoader(const Blob &blob) : blob_(&blob) {}

    et::Result<et::FreeableBuffer> load(size_t offset, size_t size,
                                        const SegmentInfo &) const override {
        const std::string_view all = blob_->bytes();
        if (offset > all.size() || size > all.size() - offset) return et::Error::InvalidArgument;
        if (!is_aligned(all.data(), kAlignment)) return copy_of(all.substr(offset, size));
        const auto page_out = [](void *blob, void *data, size_t size) {
            static_cast<const Blob *>(blob)->page_out({static_cast<const char *>(data), size});
        };
        return et::FreeableBuffer(all.data() + offset, size, page_out, const_cast<Blob *>(blob_));
    }

    et::Result<size_t> size() const override { return blob_->bytes().size(); }

  private:
    static constexpr size_t kAlignment = 16;  // An app's assets may have only 4.

    static et::Result<et::FreeableBuffer> copy_of(std::string_view part) {
        void *copy = nullptr;
        if (posix_memalign(&copy, kAlignment, part.size() + 1))
            return et::Error::MemoryAllocationFailed;
        part.copy(static_cast<char *>(copy), part.size());
        return et::FreeableBuffer(copy, part.size(),
                                  [](void *, void *data, size_t) { std::free(data); });
    }

    const Blob *blob_;
};

void require_success(et::Error error, const ExecutorchProgram &owner, const char *action) {
    if (error == et::Error::MemoryAllocationFailed) throw std::bad_alloc();
    if (error == et::Error::Ok) return;
    throw owner.damaged(std::string("cannot be ") + action + " (ExecuTorch's error " +
                        std::to_string(int(error)) + ")");
}

template <typename Value>
Value loaded(et::Result<Value> result, const ExecutorchProgram &owner) {
    require_success(result.error(), owner, "loaded");
    return std::move(result.get());
}

// A method with all the memory that it runs in.
class OwnedMethod {
  public:
    OwnedMethod(const et::Program &program, const char *name, const ExecutorchProgram &owner)
        : owner_(owner),
          arenas_(allocate_arenas(loaded(program.method_meta(name), owner))),
          planned_({arenas_.data(), arenas_.size()}),
          memory_(&lasting_, &planned_, &temporary_),
          method_(loaded(program.load_method(name, &memory_), owner)) {}

    std::vector<Array> run(const std::vector<const Array *> &inputs) {
        const std::lock_guard lock(executorch_turn);
        if (inputs.size() != method_.inputs_size()) throw owner_.damaged("has other inputs");
        for (size_t at = 0; at < inputs.size(); ++at) set_input(*inputs[at], at);
        require_success(method_.execute(), owner_, "run");
        std::vector<Array> outputs;
        for (size_t at = 0; at < method_.outputs_size(); ++at) {
            if (!method_.get_output(at).isTensor()) throw owner_.damaged("gives no tensor");
            const auto &tensor = method_.get_output(at).toTensor();
            const auto *data = static_cast<const char *>(tensor.const_data_ptr());
            outputs.push_back({int8_t(tensor.scalar_type()),
                               {tensor.sizes().begin(), tensor.sizes().end()},
                               {data, data + tensor.nbytes()}});
        }
        return outputs;
    }

  private:
    std::vector<et::Span<uint8_t>> allocate_arenas(const et::MethodMeta &meta) {
        std::vector<et::Span<uint8_t>> arenas;
        for (size_t at = 0; at < meta.num_memory_planned_buffers(); ++at) {
            const size_t size = loaded(meta.memory_planned_buffer_size(at), owner_);
            void *arena = lasting_.allocate(size, 64);
            if (!arena) throw std::bad_alloc();
            arenas.emplace_back(static_cast<uint8_t *>(arena), size);
        }
        return arenas;
    }

    // The method copies the shape, and either copies the data or keeps its address.
    void set_input(const Array &array, size_t index) {
        constexpr size_t kMostAxes = 8;
        const size_t rank = array.shape.size();
        if (rank > kMostAxes) throw owner_.damaged("has a tensor with too many axes");
        TensorImpl::SizesType sizes[kMostAxes];
        TensorImpl::DimOrderType order[kMostAxes];
        TensorImpl::StridesType strides[kMostAxes], stride = 1;
        for (size_t axis = rank; axis--;) {
            sizes[axis] = array.shape[axis], order[axis] = uint8_t(axis), strides[axis] = stride;
            stride *= sizes[axis];
        }
        TensorImpl tensor(ScalarType(array.type), rank, sizes,
                          const_cast<char *>(array.bytes.data()), order, strides);
        require_success(method_.set_input(executorch::aten::Tensor(&tensor), index), owner_, "run");
    }

    const ExecutorchProgram &owner_;
    executorch::extension::MallocMemoryAllocator lasting_, temporary_;
    std::vector<et::Span<uint8_t>> arenas_;
    et::HierarchicalAllocator planned_;
    et::MemoryManager memory_;
    et::Method method_;
};

}  // namespace

std::string executorch_version() { return EDWARD_EXECUTORCH; }

Array Array::of_ints(const std::vector<int> &shape, const std::vector<int> &numbers) {
    const auto *data = reinterpret_cast<const char *>(numbers.data());
    return {int8_t(ScalarType::Int), shape, {data, data + sizeof(int) * numbers.size()}};
}

Array Array::of_zeros(const std::vector<int> &shape) {
    size_t bytes = sizeof(float);
    for (const int size : shape) bytes *= size;
    return {int8_t(ScalarType::Float), shape, std::vector<char>(bytes)};
}

bool Array::holds_floats() const { return ScalarType(type) == ScalarType::Float; }

struct ExecutorchProgram::Loaded {
    Loaded(const Blob &file, const ExecutorchProgram &owner)
        : loader(file),
          program(loaded(et::Program::load(&loader, et::Program::Verification::InternalConsistency),
                         owner)),
          encode(program, "encode", owner),
          step(program, "step", owner) {}

    BlobLoader loader;
    et::Program program;
    OwnedMethod encode, step;
};

ExecutorchProgram::ExecutorchProgram(const Bundle &bundle, int threads)
    : bundle_(bundle.name()), file_(bundle.manifest().step.file), blob_(bundle.open(file_)) {
    const std::lock_guard lock(executorch_turn);
    static std::once_flag is_started;
    std::call_once(is_started, start_quietly);
    size_thread_pool(threads);
    loaded_ = std::make_unique<Loaded>(*blob_, *this);
    ++open_programs;
}

ExecutorchProgram::~ExecutorchProgram() {
    const std::lock_guard lock(executorch_turn);
    loaded_.reset();
    --open_programs;
}

std::vector<Array> ExecutorchProgram::encode(const std::vector<const Array *> &inputs) const {
    return loaded_->encode.run(inputs);
}

std::vector<Array> ExecutorchProgram::step(const std::vector<const Array *> &inputs) const {
    return loaded_->step.run(inputs);
}

Error ExecutorchProgram::damaged(const std::string &fault) const {
    return edward::damaged(bundle_, file_ + " " + fault);
}

}  // namespace edward
