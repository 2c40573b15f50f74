// Turns a line into requests for a model, and the model's answers into text.
//
// No model is trusted with a span. `finish` checks each answer, and else asks again in a safer way,
// until the model is shown nothing but the words between the spans.
//
// This folder mirrors edward_runtime/text file by file, and the conformance cases hold them equal.
#pragma once

#include "masking.h"
#include "ordinals.h"
#include "punctuation.h"
#include "spelling.h"
#include "stand_ins.h"

namespace edward {

// How a model gets to see short numbers; each is safer than the one before.
enum class Digits { kShown, kOrdinalsSpelled, kHidden };

// A sentence of a line, or a part of one.
struct Passage : Range {
    Line &line() const { return source->line; }
    TextView masked() const { return slice(line().masked, *this); }

    std::shared_ptr<SourceLine> source;
    bool shouted = false;
    bool opens_sentence = true;
    bool closes_sentence = true;
    Digits digits = Digits::kShown;
    bool lifts_formatting = false;
};

struct Request {
    // Numbers count, even where they are shown.
    bool has_spans() const { return !runs.empty() || kDigit.search(shown); }
    // Whether `finish` will take any answer as `tidy` gives it.
    bool can_stream() const;

    Passage passage;
    Runs runs;
    Text shown;
    Ids ids;
};

// Text that comes out as it is, or else something to ask the model.
struct Part {
    Text text;
    std::shared_ptr<const Request> request{};
};
using Plan = std::vector<Part>;

// For one model and one direction. It keeps no state, so threads can share it.
class Planner {
  public:
    Planner(const TextRules &rules, const std::string &direction, const Vocabulary &vocabulary,
            size_t max_tokens);

    // For each sentence, where it gives way to the next, and what it comes out as.
    std::vector<std::pair<size_t, Plan>> plan(TextView text, const Glossary *glossary) const;
    // The translation of the request's passage or, if the answer will not do, a safer plan.
    Plan finish(const Request &request, TextView answer) const;
    // As an answer grows, what this gives stays the same up to its last letter or digit.
    Text tidy(const Request &request, TextView answer) const;
    // For a passage that is too long for the model, or whose answer would be.
    Plan halve(const Passage &passage) const;

    const TargetLetters &target_letters() const { return target_letters_; }

  private:
    std::optional<Placed> place(const Request &request, Text answer) const;
    Plan replan(const Request &request) const;
    Plan plan_passage(const Passage &whole) const;
    std::shared_ptr<const Request> request_for(const Passage &passage, Runs runs) const;
    Plan plan_pieces(const Passage &passage, std::vector<size_t> cuts,
                     bool are_sentences = false) const;
    Plan plan_next(Passage passage, bool follows_another) const;

    const Language source_, target_;
    const Vocabulary &vocabulary_;
    const size_t max_tokens_;
    const Numbers numbers_{source_, target_};
    const Ordinals ordinals_{source_, target_};
    const Punctuation punctuation_{source_, target_};
    const Masker masker_;
    const StandIns stand_ins_;
    const Truecaser truecaser_{vocabulary_, source_.determiners};
    const Truecaser target_truecaser_{vocabulary_.target(), {}};
    const TargetLetters target_letters_{vocabulary_.target(), target_};
};

}  // namespace edward
