// llvm-symbolizer's answers, as text and as JSON.
#pragma once

#include "cli/stand_in/session.h"

enum symjet_result print_llvm_text(struct session *session, const struct question *question,
				   const struct answer *answer);

// Answers to questions given as arguments form one JSON array, which the caller must close.
enum symjet_result print_llvm_json(struct session *session, const struct question *question,
				   const struct answer *answer);
