// Threads that share out the parts of one job.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace edward::engine {

class Threads {
  public:
    using Job = std::function<void(size_t part)>;

    // The caller of `run` is one of them.
    explicit Threads(size_t count);
    ~Threads() { stop(); }

    size_t count() const { return helpers_.size() + 1; }
    // While they have a job, whoever brings another does it alone.
    void run(size_t parts, const Job &job);

  private:
    void help();
    bool do_a_part();
    void stop();

    const long process_;
    std::vector<std::thread> helpers_;
    const Job *job_ = nullptr;
    std::atomic<size_t> unclaimed_{0}, unfinished_{0}, asleep_{0};
    std::atomic<bool> is_busy_{false}, is_stopping_{false};
    std::mutex mutex_;
    std::condition_variable woken_;
    std::exception_ptr failure_;
};

}  // namespace edward::engine
