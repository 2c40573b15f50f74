#include "planner.h"

#include <algorithm>

#include "sentences.h"
#include "wrapping.h"

namespace edward {
namespace {

const Pattern kSpans("spans"), kSpansAndNumbers("spans_and_numbers");
const Pattern kInvented("invented"), kInventedFormat("invented_format"), kPrivateUse("private_use");
const Pattern kAddedStop("added_stop"), kAddedMark("added_mark"), kSentenceStart("sentence_start");
constexpr size_t kLongestPiece = 16;  // SentencePiece's own limit, in characters.
constexpr size_t kLongestLabel = 15;  // In a language without stops, a longer line is a sentence.

void append(Plan &plan, Plan more) {
    std::move(more.begin(), more.end(), std::back_inserter(plan));
}

}  // namespace

bool Request::can_stream() const {
    const TextView masked = passage.masked();
    const bool is_respelled = !passage.source->escapes.edits.empty() ||
                              !passage.source->loanwords.empty() || contains(masked, kWrap);
    const bool is_checked = has_spans() || !separators(masked, {0, masked.size()}).empty();
    return passage.opens_sentence && !is_respelled && !is_checked;
}

Planner::Planner(const TextRules &rules, const std::string &direction, const Vocabulary &vocabulary,
                 size_t max_tokens)
    : source_(rules.language(direction.substr(0, direction.find('-')))),
      target_(rules.language(direction.substr(direction.find('-') + 1))),
      vocabulary_(vocabulary),
      max_tokens_(max_tokens),
      masker_(rules, source_, vocabulary, numbers_),
      stand_ins_(rules.stand_ins) {}

std::vector<std::pair<size_t, Plan>> Planner::plan(TextView text, const Glossary *glossary) const {
    if (!kLetter.search(text)) return {{text.size(), Plan{{Text(text)}}}};
    const auto source = std::make_shared<SourceLine>(masker_.mask(text, glossary));
    const TextView masked = source->line.masked;
    std::vector<size_t> ends = sentence_ends(masked, source_);
    ends.push_back(masked.size());
    std::vector<std::pair<size_t, Plan>> plans;
    Range sentence{};
    for (const size_t end : ends) {
        sentence = {sentence.end, end};
        const Passage passage{sentence, source, is_shouted(slice(masked, sentence))};
        plans.emplace_back(source->line.origins[end], plan_next(passage, !plans.empty()));
    }
    return plans;
}

Plan Planner::finish(const Request &request, TextView answer) const {
    const Passage &passage = request.passage;
    const Line &line = passage.line();
    Text text = tidy(request, answer);
    if (!passage.opens_sentence && !passage.shouted) text = target_truecaser_.continuation(text);
    const std::vector<size_t> cuts = separators(line.masked, passage);
    if (!cuts.empty() && !keeps_segments(request.shown, text))
        return plan_pieces(passage, cuts, true);
    const bool has_spans = request.has_spans();
    // Better untranslated than gone.
    if (!has_spans && !kLetterOrDigit.search(text)) return {{line.carry(passage)}};
    const std::optional<Placed> placed = has_spans ? place(request, text) : Placed{{text}, {}};
    if (!placed) return replan(request);

    text.clear();
    for (const Text &each : placed->texts) text += passage.source->spell(each) + kWord;
    text.pop_back();
    Text translation;
    auto run = placed->runs.begin();
    for (const char32_t letter : rewrapped(text, line, passage, request.runs)) {
        if (letter == kWord)
            translation += line.carry(*run++);
        else
            translation += letter;
    }
    return {{translation}};
}

Text Planner::tidy(const Request &request, TextView answer) const {
    const Passage &passage = request.passage;
    Text text = kInvented.replace(answer, U"");
    if (request.runs.empty()) text = kPrivateUse.replace(text, U"");
    text = single_spaced(kInventedFormat.replace(text, U""));
    if (kWordlike.has(passage.masked().back())) {
        // Models close whatever they write, be it a button's label or half a sentence.
        if (!passage.closes_sentence) {
            text.resize(kAddedMark.run_start(text, 0, text.size()));
        } else if (punctuation_.source_has_stops || passage.line().text.size() <= kLongestLabel) {
            text = without_trailing_space(kAddedStop.replace(text, U""));
        }
    }
    text = punctuation_.of_answer(text);
    return passage.shouted ? upper(text) : text;
}

Plan Planner::halve(const Passage &passage) const {
    const auto cut = best_break(passage.line().masked, passage);
    return cut ? plan_pieces(passage, {*cut}) : Plan{{passage.line().carry(passage)}};
}

std::optional<Placed> Planner::place(const Request &request, Text answer) const {
    const Passage &passage = request.passage;
    const Text &shown = request.shown;
    const bool is_faithful =
        numbers_.are_kept(stand_ins_.without(shown), stand_ins_.without(answer)) &&
        keeps_units(shown, answer) &&
        ordinals_.are_understood(passage.masked(), shown, answer,
                                 passage.digits == Digits::kHidden);
    if (!is_faithful) return std::nullopt;
    if (passage.lifts_formatting) {
        answer = stand_ins_.with_lifted(answer, passage.line(), passage, request.runs);
    }
    return stand_ins_.place(answer, passage.line(), passage, request.runs);
}

Plan Planner::replan(const Request &request) const {
    Passage passage = request.passage;
    Line &line = passage.line();
    const Runs &runs = request.runs;
    const auto can_lift = [&](Range run) { return is_formatting(line, run); };
    if (!passage.lifts_formatting && std::any_of(runs.begin(), runs.end(), can_lift)) {
        passage.lifts_formatting = true;
        return plan_passage(passage);
    }
    if (passage.digits == Digits::kShown && ordinals_.spelled_out(request.shown) != request.shown) {
        passage.digits = Digits::kOrdinalsSpelled;
        return plan_passage(passage);
    }
    if (passage.digits != Digits::kHidden) {
        ordinals_.localise(line, passage);
        if (abbreviate_doses(line, passage) || kDigit.search(passage.masked())) {
            passage.digits = Digits::kHidden;
            return plan_passage(passage);
        }
    }
    std::vector<size_t> cuts;
    for (const Range &run : runs) cuts.insert(cuts.end(), {run.start, run.end});
    return plan_pieces(passage, std::move(cuts));
}

Plan Planner::plan_passage(const Passage &whole) const {
    const Line &line = whole.line();
    const auto [start, end] = core(line.masked, whole, whole.opens_sentence, whole.closes_sentence);
    Passage passage = whole;
    passage.start = start, passage.end = end;

    const Pattern &pattern = passage.digits == Digits::kHidden ? kSpansAndNumbers : kSpans;
    Runs runs;
    for (const Match &run : pattern.all(line.masked, passage)) {
        runs.push_back(run);
        if (runs.size() > stand_ins_.size()) break;
    }
    const bool is_one_run = !runs.empty() && runs[0].size() == passage.size();

    Plan plan{{punctuation_.carry(line, {whole.start, start}, whole.end)}};
    if (is_one_run || !kLetter.search(passage.masked())) {
        plan.push_back({punctuation_.carry(line, passage, whole.end)});
    } else if (auto request = request_for(passage, std::move(runs))) {
        plan.push_back({{}, std::move(request)});
    } else {
        append(plan, halve(passage));
    }
    plan.push_back({punctuation_.carry(line, {end, whole.end}, whole.end)});
    return plan;
}

// Null if the model cannot take the passage at once.
std::shared_ptr<const Request> Planner::request_for(const Passage &passage, Runs runs) const {
    if (runs.size() > stand_ins_.size()) return nullptr;
    Text shown = stand_ins_.show(passage.line(), passage, runs, passage.lifts_formatting);
    if (shown.size() > kLongestPiece * max_tokens_) return nullptr;
    shown = plain(shown);
    shown = passage.shouted ? truecaser_.sentence(shown) : truecaser_.stressed_words(shown);
    if (passage.digits == Digits::kOrdinalsSpelled) shown = ordinals_.spelled_out(shown);
    Ids ids = vocabulary_.encode(shown);
    if (ids.size() > max_tokens_) return nullptr;
    return std::make_shared<Request>(
        Request{passage, std::move(runs), std::move(shown), std::move(ids)});
}

// With `are_sentences`, a piece that begins with a capital keeps it.
Plan Planner::plan_pieces(const Passage &passage, std::vector<size_t> cuts,
                          bool are_sentences) const {
    cuts.push_back(passage.end);
    Plan plan;
    Passage piece = passage;
    for (const size_t cut : cuts) {
        piece.end = cut;
        piece.opens_sentence =
            piece.start == passage.start
                ? passage.opens_sentence
                : are_sentences && kSentenceStart.match(passage.line().masked, piece.start);
        piece.closes_sentence = passage.closes_sentence && cut == passage.end;
        if (piece.start < piece.end) append(plan, plan_next(piece, !plan.empty()));
        piece.start = cut;
    }
    return plan;
}

Plan Planner::plan_next(Passage passage, bool follows_another) const {
    if (!follows_another) return plan_passage(passage);
    const auto [gap, start] =
        punctuation_.gap(passage.line().masked, passage.start, passage.opens_sentence);
    passage.start = std::min(start, passage.end);
    Plan plan{{gap}};
    append(plan, plan_passage(passage));
    return plan;
}

}  // namespace edward
