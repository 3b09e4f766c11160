/* Which calls will block, going by those that lately did. For the M whose G makes the call. */
#pragma once

#include "runtime/mechanism/model.h"

bool predict_is_likely_to_block(G *g);

/* As such a call begins. `is_in_crowd`: its G stays outside the Ps between calls. */
void predict_begin(M *m, bool is_in_crowd);

/* After a call that was predicted, or that lost its P. Returns false if a prediction was wrong. */
bool predict_learn(M *m, G *g, Nanos now);
