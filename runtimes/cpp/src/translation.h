// One call's work: running the model over lines of text, raw or as a planner asks.
#pragma once

#include "details.h"
#include "search/search.h"
#include "text/marked.h"
#include "text/planner.h"

namespace edward {

// Gets each piece of a streamed translation. It may throw, to end the stream.
using Receiver = std::function<void(TextView piece)>;

std::vector<TextView> lines_of(TextView text);

class Translation {
  public:
    explicit Translation(const Search &search) : search_(search) {}
    virtual ~Translation() = default;

    // Each range goes to the words that translate its own.
    std::vector<Marked> of_marked(const std::vector<Marked> &texts) const;
    // Puts in the place of `texts` what `of_marked` gives.
    std::vector<Details> in_detail(std::vector<Marked> &texts) const;
    // No piece is empty.
    void stream(TextView text, const Receiver &receive) const;

  protected:
    virtual std::vector<TextView> split(TextView text) const { return lines_of(text); }
    // Each line's sentences.
    virtual std::vector<Drafts> of_lines(const Search &search,
                                         const std::vector<TextView> &lines) const = 0;
    virtual void stream_line(TextView line, const Receiver &receive) const {
        receive(text_of(of_lines(search_, {line})[0]));
    }

    const Search search_;

  private:
    // Each text's sentences and line breaks.
    std::vector<Drafts> drafts_of(const Search &search, const std::vector<Marked> &texts) const;
};

std::unique_ptr<Translation> raw_translation(const Search &search);
std::unique_ptr<Translation> planned_translation(const Search &search, const Planner &planner,
                                                 const Glossary *glossary);

}  // namespace edward
