// One call's work: running the model over lines of text, raw or as a planner asks.
#pragma once

#include "search/search.h"
#include "text/planner.h"

namespace edward {

// Gets each piece of a streamed translation. It may throw, to end the stream.
using Receiver = std::function<void(TextView piece)>;

std::vector<TextView> lines_of(TextView text);

class Translation {
  public:
    virtual ~Translation() = default;
    virtual std::vector<TextView> split(TextView text) const { return lines_of(text); }
    virtual std::vector<Text> of_lines(const std::vector<TextView> &lines) const = 0;
    virtual void stream_line(TextView line, const Receiver &receive) const {
        receive(of_lines({line})[0]);
    }
};

std::unique_ptr<Translation> raw_translation(const Search &search);
std::unique_ptr<Translation> planned_translation(const Search &search, const Planner &planner,
                                                 const Glossary *glossary);

}  // namespace edward
