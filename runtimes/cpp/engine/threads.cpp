#include "threads.h"

#include <unistd.h>

#include <chrono>
#include <new>
#include <utility>

namespace edward::engine {

// Longer than a search takes between two steps, since waking costs as much as a small product.
constexpr std::chrono::microseconds kVigil{500};

Threads::Threads(size_t count) : process_(getpid()) {
    try {
        while (this->count() < count) helpers_.emplace_back([this] { help(); });
    } catch (...) {
        stop();
        throw;
    }
}

void Threads::run(size_t parts, const Job &job) {
    if (parts < 2 || helpers_.empty() || is_busy_.exchange(true)) {
        for (size_t part = 0; part < parts; ++part) job(part);
        return;
    }
    job_ = &job;
    unfinished_ = parts;
    unclaimed_ = parts;
    if (asleep_ && getpid() == process_) {  // A forked process has none to wake, and works alone.
        const std::lock_guard lock(mutex_);
        woken_.notify_all();
    }
    while (unfinished_) {
        if (!do_a_part()) std::this_thread::yield();
    }
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    is_busy_ = false;
    if (failure) std::rethrow_exception(failure);
}

void Threads::help() {
    using Clock = std::chrono::steady_clock;
    for (auto last_work = Clock::now(); !is_stopping_;) {
        if (do_a_part()) {
            last_work = Clock::now();
        } else if (Clock::now() - last_work < kVigil) {
            std::this_thread::yield();
        } else {
            std::unique_lock lock(mutex_);
            ++asleep_;
            if (!unclaimed_ && !is_stopping_) woken_.wait(lock);
            --asleep_;
            last_work = Clock::now();
        }
    }
}

bool Threads::do_a_part() {
    size_t left = unclaimed_;
    if (!left || !unclaimed_.compare_exchange_strong(left, left - 1)) return false;
    try {
        (*job_)(left - 1);
    } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
    }
    --unfinished_;
    return true;
}

void Threads::stop() {
    if (getpid() != process_) {
        // Only the parent has the helpers. Joining them, or ending what they wait on, would hang.
        for (std::thread &helper : helpers_) new (&helper) std::thread;
        new (&woken_) std::condition_variable;
        new (&mutex_) std::mutex;
        return;
    }
    {
        const std::lock_guard lock(mutex_);
        is_stopping_ = true;
        woken_.notify_all();
    }
    for (std::thread &helper : helpers_) helper.join();
}

}  // namespace edward::engine
