// What the search needs from whatever runs the model.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "../bundle/bundle.h"
#include "../text/vocabulary.h"

namespace edward {

struct Source {
    Ids ids;    // Framed, and not padded.
    Ids words;  // What its logits score, in rising order; none for the whole vocabulary.
};

// A batch of sentences in mid-translation. It owns their cache.
class Decoding {
  public:
    virtual ~Decoding() = default;
    // Feeds each row its next token, and lends the logits of the one after it, row by row.
    virtual const float *step(const Ids &tokens) = 0;
    // Goes on with these rows, in this order; a row may repeat.
    virtual void select(const std::vector<size_t> &rows) = 0;
};

// One variant of a model, ready to run. It keeps no state between sentences.
class Backend {
  public:
    virtual ~Backend() = default;
    // What really executes the model, with its version.
    virtual std::string name() const = 0;
    // The room in a batch; 0 if one would change a translation, or only slow down cancelling.
    virtual size_t batch_tokens() const { return 2048; }
    // The sources outlive the decoding.
    virtual std::unique_ptr<Decoding> encode(const std::vector<Source> &sources,
                                             int direction) const = 0;
};

struct BackendSettings {
    int threads;
    int pad;
    size_t columns;  // The logits of one row.
};

// The host's backend; or null.
using HostBackend = std::shared_ptr<const edward_backend>;

// Refuses a bundle that neither the host's backend nor one that is built in can run.
void require_backend(const std::string &bundle, const Manifest &manifest, const HostBackend &host);

std::unique_ptr<Backend> load_backend(const Bundle &bundle, const BackendSettings &settings,
                                      const HostBackend &host);

}  // namespace edward
