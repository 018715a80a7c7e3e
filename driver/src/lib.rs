//! Internal to qpuc, with no stable interface: a small reference driver.
