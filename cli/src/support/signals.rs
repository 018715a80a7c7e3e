//! Keeping a signal from ending the command while it has temporary files.

/// Signals wait until `work` is done. Threads that it starts never take one, so that they all come to this thread.
#[cfg(unix)]
pub fn postponed<T>(work: impl FnOnce() -> T) -> T {
    use nix::sys::signal::{SigSet, SigmaskHow, Signal};
    let mut signals = SigSet::all();
    // A fault cannot wait, and the runtime reports a stack overflow through these.
    signals.remove(Signal::SIGSEGV);
    signals.remove(Signal::SIGBUS);
    let before = signals.thread_swap_mask(SigmaskHow::SIG_BLOCK).expect("the mask is valid");
    let result = work();
    before.thread_set_mask().expect("the mask is valid");
    result
}

#[cfg(not(unix))]
pub fn postponed<T>(work: impl FnOnce() -> T) -> T {
    work()
}
