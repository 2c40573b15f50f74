// ICU's plural and select messages: each is a word of its sentence, and each branch a text.
#pragma once

#include <optional>

#include "nodes.h"

namespace edward {

bool has_message(TextView text);

// With ICU's syntax taken out of the text. None if there is no message, or one is broken.
std::optional<Nodes> with_messages(const Nodes &nodes);

// Changes what each character of a translation is written as, so that none is syntax.
void quote_syntax(TextView text, std::vector<Text> &cells, bool is_plural);

}  // namespace edward
