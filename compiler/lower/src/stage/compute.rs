//! What a compute dispatch must know of its shader.

use qpuc_abi::ComputeLaunch;
use qpuc_ir::{Op, Shader};

/// Lanes in a thread, and also the most workgroups in a supergroup.
const BATCH: u32 = 16;

/// The launch data, except for `uses_barrier`, which is known only once the code is emitted.
pub fn compute_launch(shader: &Shader) -> ComputeLaunch {
    let mut launch = ComputeLaunch::default();
    launch.workgroup_size = shader.workgroup_size;
    launch.shared_bytes = shader.shared_bytes.next_multiple_of(16);
    let invocations = crate::compute::invocations(shader);
    // A barrier is the whole supergroup's, and two workgroups need not meet as many.
    let waits =
        invocations > BATCH.into() && shader.main.any(|op| matches!(op, Op::Barrier(barrier) if barrier.workgroup));
    launch.max_workgroups_per_supergroup = if invocations % u64::from(BATCH) == 0 && !waits { BATCH } else { 1 };
    launch
}
