// Runs a bundle through the callbacks of a host's own engine.
#include <list>
#include <mutex>

#include "engines.h"
#include "unbatched.h"

namespace edward {
namespace {

// The bundle's files, as the host sees them while it loads.
struct Loans {
    static int open(void *context, const char *name, edward_file *file) try {
        auto &self = *static_cast<Loans *>(context);
        auto &blob = self.blobs.emplace_back(self.bundle.open(name));
        *file = {blob->bytes().data(), blob->bytes().size(), &blob};
        return 0;
    } catch (const std::exception &) {
        return 1;
    }

    static void close(void *, const edward_file *file) {
        static_cast<std::shared_ptr<const Blob> *>(file->handle)->reset();
    }

    const Bundle &bundle;
    std::list<std::shared_ptr<const Blob>> blobs;
};

class HostEngine : public UnbatchedBackend {
  public:
    HostEngine(const Bundle &bundle, const BackendSettings &settings, HostBackend host)
        : UnbatchedBackend(settings.columns), host_(std::move(host)), name_(host_->name) {
        if (!host_->load) return;
        const std::string manifest(bundle.manifest_text());  // So that it ends in a NUL.
        Loans loans{bundle, {}};
        const edward_files files{sizeof files, &loans, Loans::open, Loans::close, {}, {}};
        call(host_->load, edward_text{manifest.c_str(), manifest.size()}, &files, settings.threads);
    }

    std::string name() const override { return name_; }

  private:
    struct HostRow : Row {
        explicit HostRow(const HostEngine &engine) : engine(engine) {}

        ~HostRow() override {
            const std::lock_guard lock(engine.turn_);
            if (is_begun) engine.host_->end(engine.host_->context, handle);
        }

        void step(int token, float *logits, size_t count) override {
            engine.call(engine.host_->step, handle, token, logits, count);
        }

        std::unique_ptr<Row> fork() const override {
            if (!engine.host_->fork) {
                throw Error(EDWARD_UNSUPPORTED, engine.name_ + " has no `fork`.\nUse a beam of 1.");
            }
            auto copy = std::make_unique<HostRow>(engine);
            engine.call(engine.host_->fork, handle, &copy->handle);
            copy->is_begun = true;
            return copy;
        }

        const HostEngine &engine;
        void *handle = nullptr;
        bool is_begun = false;  // Null may be a handle too.
    };

    std::unique_ptr<Row> begin(const Source &source, int direction) const override {
        const int32_t *words = source.words.empty() ? nullptr : source.words.data();
        const edward_source lent{source.ids.data(), source.ids.size(), direction, words,
                                 source.words.size()};
        auto row = std::make_unique<HostRow>(*this);
        call(host_->begin, &lent, &row->handle);
        row->is_begun = true;
        return row;
    }

    template <typename Callback, typename... Arguments>
    void call(Callback callback, Arguments... arguments) const {
        const std::lock_guard lock(turn_);
        if (const char *message = callback(host_->context, arguments...)) {
            throw Error(EDWARD_FAILED, name_ + " failed: " + message);
        }
    }

    HostBackend host_;
    std::string name_;
    mutable std::mutex turn_;
};

}  // namespace

std::unique_ptr<Backend> load_host_backend(const Bundle &bundle, const BackendSettings &settings,
                                           const HostBackend &host) {
    return std::make_unique<HostEngine>(bundle, settings, host);
}

}  // namespace edward
