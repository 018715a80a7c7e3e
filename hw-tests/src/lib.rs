//! Internal to qpuc, with no stable interface: the script runner and tests that run on a GPU.
