/* What the program did with descriptors before weft could see it. */
#pragma once

/* At activation. `table_size` is that of the kernel's table before weft opened anything. */
void survey_descriptors(unsigned table_size);
