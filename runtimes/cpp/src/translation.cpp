#include "translation.h"

#include <algorithm>
#include <utility>

#include "placing.h"
#include "text/loops.h"
#include "text/wrapping.h"

namespace edward {
namespace {

Draft draft_of(Text text, const Hypothesis &best) {
    const size_t tokens = best.ids.size() + 1;
    return {std::move(text), {}, best.score * double(tokens), tokens};
}

class RawTranslation : public Translation {
  public:
    using Translation::Translation;

  private:
    std::vector<Drafts> of_lines(const Search &search,
                                 const std::vector<TextView> &lines) const override {
        std::vector<Ids> parts;
        std::vector<size_t> ends;
        for (const TextView line : lines) {
            search.stop_if_cancelled();
            add_parts(line, parts);
            ends.push_back(parts.size());
        }
        const std::vector<Hypotheses> outputs = search.run(parts);
        std::vector<Drafts> drafts;
        for (size_t line = 0, part = 0; line < lines.size(); ++line) {
            Draft draft;
            while (part < ends[line]) {
                draft.append(read(outputs[part]));
                if (++part < ends[line]) draft.append({U" "});
            }
            drafts.emplace_back().emplace_back(lines[line].size(), std::move(draft));
        }
        return drafts;
    }

    Draft read(const Hypotheses &hypotheses) const {
        // Byte pieces can spell a line break, which would put a file's lines out of step.
        const auto text = [&](size_t at) {
            return on_one_line(search_.model.vocabulary.decode(hypotheses[at].ids));
        };
        Draft draft = draft_of(text(0), hypotheses[0]);
        for (size_t at = 1; at < hypotheses.size(); ++at) draft.alternatives.push_back(text(at));
        return draft;
    }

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
};

class PlannedTranslation : public Translation {
  public:
    PlannedTranslation(const Search &search, const Planner &planner, const Glossary *glossary)
        : Translation(search),
          vocabulary_(search.model.vocabulary),
          planner_(planner),
          glossary_(glossary) {}

  private:
    // What is written, and what is to follow it.
    struct Task {
        Plan plan;
        Draft done{};
    };

    std::vector<TextView> split(TextView text) const override { return blocks(text); }

    std::vector<Drafts> of_lines(const Search &search,
                                 const std::vector<TextView> &lines) const override {
        std::vector<Drafts> drafts;
        std::vector<Task> tasks;
        for (const TextView line : lines) {
            Drafts &own = drafts.emplace_back();
            for (auto &[end, plan] : plans_of(line)) {
                own.emplace_back(end, Draft());
                tasks.push_back({std::move(plan)});
            }
        }
        std::vector<Draft> written = execute(search, std::move(tasks));
        auto next = written.begin();
        for (Drafts &own : drafts) {
            for (auto &[end, draft] : own) draft = std::move(*next++);
        }
        return drafts;
    }

    void stream_line(TextView line, const Receiver &receive) const override {
        for (const auto &[end, plan] : plans_of(line)) {
            for (const Part &part : plan) {
                if (part.request && is_worth_streaming(*part.request)) {
                    stream_tokens(*part.request, receive);
                } else {
                    receive(execute(search_, {Task{Plan{part}}})[0].text);
                }
            }
        }
    }

    std::vector<std::pair<size_t, Plan>> plans_of(TextView line) const {
        search_.stop_if_cancelled();  // A document is all planned before its first token.
        return planner_.plan(line, glossary_);
    }

    // What each comes to. All their requests go in one round, and all retries in another.
    std::vector<Draft> execute(const Search &search, std::vector<Task> tasks) const {
        std::vector<const Request *> requests;
        for (const Task &task : tasks) {
            for (const Part &part : task.plan) {
                if (part.request) requests.push_back(part.request.get());
            }
        }
        std::vector<Draft> answers, drafts;
        if (!requests.empty()) answers = execute(search, ask(search, requests, false));
        auto answer = answers.begin();
        for (Task &task : tasks) {
            Draft &draft = drafts.emplace_back(std::move(task.done));
            for (Part &part : task.plan) {
                draft.append(part.request ? std::move(*answer++) : Draft{std::move(part.text)});
            }
        }
        return drafts;
    }

    std::vector<Task> ask(const Search &search, const std::vector<const Request *> &requests,
                          bool bans_unknown) const {
        std::vector<Ids> sources;
        for (const Request *request : requests) sources.push_back(request->ids);
        const auto outputs =
            (bans_unknown ? search.without(vocabulary_.unknown) : search).run(sources);
        std::vector<Task> tasks;
        std::vector<const Request *> unspelt;
        for (size_t at = 0; at < requests.size(); ++at) {
            tasks.push_back(choose(*requests[at], outputs[at], bans_unknown));
            if (is_empty(tasks.back())) unspelt.push_back(requests[at]);
        }
        if (unspelt.empty()) return tasks;
        std::vector<Task> again = ask(search, unspelt, true);
        auto next = again.begin();
        for (Task &task : tasks) {
            if (is_empty(task)) task = std::move(*next++);
        }
        return tasks;
    }

    static bool is_empty(const Task &task) { return task.plan.empty() && !task.done.tokens; }
    static bool is_text(const Plan &plan) { return plan.size() == 1 && !plan[0].request; }

    // If the best will do, so do those of the others that pass the same checks.
    Task choose(const Request &request, const Hypotheses &hypotheses, bool bans_unknown) const {
        Plan plan = read(request, hypotheses[0].ids, bans_unknown);
        if (!is_text(plan)) return {std::move(plan)};
        Draft draft = draft_of(std::move(plan[0].text), hypotheses[0]);
        for (size_t at = 1; at < hypotheses.size(); ++at) {
            plan = read(request, hypotheses[at].ids, bans_unknown);
            if (is_text(plan)) draft.alternatives.push_back(std::move(plan[0].text));
        }
        return {{}, std::move(draft)};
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

    // Whether it is yet to be written, and will be final as it is written.
    bool is_worth_streaming(const Request &request) const {
        if (!search_.recall(request.ids).empty()) return false;
        const bool has_room = search_.length_cap(request.ids) < search_.model.longest_target();
        return search_.beam == 1 && has_room && request.can_stream();
    }

    void stream_tokens(const Request &request, const Receiver &receive) const {
        LoopGuard guard(request.ids, vocabulary_);
        size_t sent = 0;
        bool goes_on = true;
        search_.greedy({request.ids}, [&](size_t, int token) {
            goes_on = guard.add(token);
            const Ids certain(guard.tokens().begin(), guard.tokens().begin() + guard.certain());
            if (has_unknown(certain))
                return goes_on;  // What stands in its place is known only at the end.
            const Text text = planner_.tidy(request, vocabulary_.decode(certain));
            // The last letter may yet get an accent, and what follows it may yet be tidied away.
            const size_t last = kLetterOrDigit.last_in(text, sent, text.size());
            if (last != Text::npos) receive(slice(text, std::exchange(sent, last), last));
            return goes_on;
        });
        if (goes_on) search_.remember(request.ids, {{guard.tokens()}});
        std::vector<Task> tasks{{read(request, guard.tokens(), false)}};
        if (is_empty(tasks[0])) tasks = ask(search_, {&request}, true);
        receive(slice(execute(search_, std::move(tasks))[0].text, sent));
    }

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

std::vector<Marked> Translation::of_marked(const std::vector<Marked> &texts) const {
    return placed(texts, drafts_of(search_, texts), search_);
}

std::vector<Details> Translation::in_detail(std::vector<Marked> &texts) const {
    const std::vector<Drafts> drafts = drafts_of(search_.scoring(), texts);
    std::vector<Details> details;
    for (const Marked &own : texts) details.push_back(details_of(own.text, drafts[details.size()]));
    texts = placed(texts, drafts, search_);
    return details;
}

void Translation::stream(TextView text, const Receiver &receive) const {
    const std::vector<TextView> lines = split(text);
    for (size_t number = 0; number < lines.size(); ++number) {
        if (number) receive(U"\n");
        stream_line(lines[number], [&](TextView piece) {
            if (!piece.empty()) receive(piece);
        });
    }
}

std::vector<Drafts> Translation::drafts_of(const Search &search,
                                           const std::vector<Marked> &texts) const {
    std::vector<TextView> lines;
    std::vector<size_t> ends;
    for (const Marked &own : texts) {
        for (const TextView line : split(own.text)) lines.push_back(line);
        ends.push_back(lines.size());
    }
    std::vector<Drafts> outputs = of_lines(search, lines), drafts;
    size_t line = 0;
    for (const size_t last : ends) {
        Drafts &own = drafts.emplace_back(std::move(outputs[line]));
        while (++line < last) {
            const size_t start = own.back().first + 1;
            own.emplace_back(start, Draft{U"\n"});
            for (auto &[end, each] : outputs[line]) own.emplace_back(start + end, std::move(each));
        }
    }
    return drafts;
}

std::unique_ptr<Translation> raw_translation(const Search &search) {
    return std::make_unique<RawTranslation>(search);
}

std::unique_ptr<Translation> planned_translation(const Search &search, const Planner &planner,
                                                 const Glossary *glossary) {
    return std::make_unique<PlannedTranslation>(search, planner, glossary);
}

}  // namespace edward
