// Passes over one row of logits. They run for every token, and so work on four at a time.
#pragma once

#include <cstddef>

namespace edward {

// The first of the greatest. A NaN is never chosen unless there is nothing else.
size_t argmax(const float *logits, size_t count);

// log(sum(exp(logit - greatest))), which log-softmax subtracts.
float log_sum_exp(const float *logits, size_t count, float greatest);

}  // namespace edward
