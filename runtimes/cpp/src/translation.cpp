#include "translation.h"

#include <algorithm>
#include <utility>

#include "text/loops.h"
#include "text/wrapping.h"

namespace edward {
namespace {

class RawTranslation : public Translation {
  public:
    explicit RawTranslation(const Search &search) : search_(search) {}

    std::vector<Text> of_lines(const std::vector<TextView> &lines) const override {
        std::vector<Ids> parts;
        std::vector<size_t> ends;
        for (const TextView line : lines) {
            search_.stop_if_cancelled();
            add_parts(line, parts);
            ends.push_back(parts.size());
        }
        const std::vector<Ids> outputs = search_.run(parts);
        std::vector<Text> texts;
        size_t part = 0;
        for (const size_t end : ends) {
            Text &text = texts.emplace_back();
            while (part < end) {
                // Byte pieces can spell a line break, which would put a file's lines out of step.
                text += on_one_line(search_.model.vocabulary.decode(outputs[part]));
                if (++part < end) text += ' ';
            }
        }
        return texts;
    }

  private:
    // The line's tokens, split between words where the model cannot take them all at once.
    void add_parts(TextView line, std::vector<Ids> &parts) const {
        const Vocabulary &vocabulary = search_.model.vocabulary;
        const size_t limit = search_.model.longest_source();
        const Ids ids = vocabulary.encode(line);
        for (size_t start = 0, end; start < ids.size(); start = end) {
            end = ids.size();
            if (end - start > limit) {
                // Half the limit leaves room for a translation that is longer than its source.
                const size_t latest = end = start + limit / 2 + 1;
                while (end > start && !vocabulary.starts_word(ids[end])) --end;
                if (end == start) end = latest;
            }
            parts.emplace_back(ids.begin() + start, ids.begin() + end);
        }
    }

    Search search_;
};

class PlannedTranslation : public Translation {
  public:
    PlannedTranslation(const Search &search, const Planner &planner, const Glossary *glossary)
        : search_(search),
          vocabulary_(search.model.vocabulary),
          planner_(planner),
          glossary_(glossary) {}

    std::vector<TextView> split(TextView text) const override { return blocks(text); }

    std::vector<Text> of_lines(const std::vector<TextView> &lines) const override {
        std::vector<Plan> plans;
        for (const TextView line : lines) plans.push_back(plan_of(line));
        return execute(plans);
    }

    void stream_line(TextView line, const Receiver &receive) const override {
        for (const Part &part : plan_of(line)) {
            if (part.request && is_final_as_written(*part.request)) {
                stream_tokens(*part.request, receive);
            } else {
                receive(execute({Plan{part}})[0]);
            }
        }
    }

  private:
    Plan plan_of(TextView line) const {
        search_.stop_if_cancelled();  // A document is all planned before its first token.
        return planner_.plan(line, glossary_);
    }

    // The text of each plan. All their requests go in one round, and all retries in another.
    std::vector<Text> execute(const std::vector<Plan> &plans) const {
        std::vector<const Request *> requests;
        for (const Plan &plan : plans) {
            for (const Part &part : plan) {
                if (part.request) requests.push_back(part.request.get());
            }
        }
        const auto answers = requests.empty() ? std::vector<Text>() : execute(ask(requests, false));
        auto answer = answers.begin();
        std::vector<Text> texts;
        for (const Plan &plan : plans) {
            Text &text = texts.emplace_back();
            for (const Part &part : plan) text += part.request ? *answer++ : part.text;
        }
        return texts;
    }

    std::vector<Plan> ask(const std::vector<const Request *> &requests, bool bans_unknown) const {
        std::vector<Ids> sources;
        for (const Request *request : requests) sources.push_back(request->ids);
        const auto outputs =
            (bans_unknown ? search_.without(vocabulary_.unknown) : search_).run(sources);
        std::vector<Plan> plans;
        std::vector<const Request *> unspelt;
        for (size_t at = 0; at < requests.size(); ++at) {
            plans.push_back(read(*requests[at], outputs[at], bans_unknown));
            if (plans.back().empty()) unspelt.push_back(requests[at]);
        }
        if (unspelt.empty()) return plans;
        std::vector<Plan> again = ask(unspelt, true);
        auto next = again.begin();
        for (Plan &plan : plans) {
            if (plan.empty()) plan = std::move(*next++);
        }
        return plans;
    }

    // Empty if the output has an unknown token that no letter fits.
    Plan read(const Request &request, const Ids &output, bool bans_unknown) const {
        LoopGuard guard(request.ids, vocabulary_);
        for (const int token : output) {
            if (!guard.add(token)) break;
        }
        if (guard.tokens().size() == search_.model.longest_target())
            return planner_.halve(request.passage);
        std::optional<Text> answer = vocabulary_.decode(guard.tokens());
        if (!bans_unknown && has_unknown(guard.tokens()))
            answer = planner_.target_letters().restore(*answer);
        return answer ? planner_.finish(request, *answer) : Plan();
    }

    bool has_unknown(const Ids &tokens) const {
        return std::count(tokens.begin(), tokens.end(), vocabulary_.unknown);
    }

    bool is_final_as_written(const Request &request) const {
        const bool has_room = search_.length_cap(request.ids) < search_.model.longest_target();
        return search_.beam == 1 && has_room && request.can_stream();
    }

    void stream_tokens(const Request &request, const Receiver &receive) const {
        LoopGuard guard(request.ids, vocabulary_);
        size_t sent = 0;
        search_.greedy({request.ids}, [&](size_t, int token) {
            const bool goes_on = guard.add(token);
            const Ids certain(guard.tokens().begin(), guard.tokens().begin() + guard.certain());
            if (has_unknown(certain))
                return goes_on;  // What stands in its place is known only at the end.
            const Text text = planner_.tidy(request, vocabulary_.decode(certain));
            // The last letter may yet get an accent, and what follows it may yet be tidied away.
            const size_t last = kLetterOrDigit.last_in(text, sent, text.size());
            if (last != Text::npos) receive(slice(text, std::exchange(sent, last), last));
            return goes_on;
        });
        const Plan plan = read(request, guard.tokens(), false);
        receive(slice(execute(plan.empty() ? ask({&request}, true) : std::vector<Plan>{plan})[0],
                      sent));
    }

    Search search_;
    const Vocabulary &vocabulary_;
    const Planner &planner_;
    const Glossary *glossary_;
};

}  // namespace

std::vector<TextView> lines_of(TextView text) {
    std::vector<TextView> lines;
    for (size_t start = 0, end; start <= text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        lines.push_back(slice(text, start, end));
    }
    return lines;
}

std::unique_ptr<Translation> raw_translation(const Search &search) {
    return std::make_unique<RawTranslation>(search);
}

std::unique_ptr<Translation> planned_translation(const Search &search, const Planner &planner,
                                                 const Glossary *glossary) {
    return std::make_unique<PlannedTranslation>(search, planner, glossary);
}

}  // namespace edward
