"""Running a finished model: the reference backend, its dials, and opening one."""
