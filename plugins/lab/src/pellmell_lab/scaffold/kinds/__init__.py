"""A small working component of each kind. A new plugin starts as a copy of one."""
