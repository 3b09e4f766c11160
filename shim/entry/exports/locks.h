/* The lock exports. */
#pragma once

/* Call at activation. */
void mutex_prepare_exports(void);
