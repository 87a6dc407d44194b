//! The layouts of the payloads about native stacks. The rules are those of `layouts.rs`.

use phasetop_ledger::sampling::*;

use super::field::{enums, numbers, structs};

numbers!(CallId, ContextId, FrameId);

structs! {
    SamplingState { is_on, period }
    ProfileChanges { frames, calls, contexts, counts }
    CodeFrame { name, module, file, line, is_inlined }
    Call { caller, frame }
    SampleCount { context, stack, running, blocked }
    ThreadStack { pid, thread, name, worker, activity, stack }
    BlockedIn { call, target }
}

enums! {
    SampleContext { 0 Spans(spans), 1 Unknown, 2 Thread(name) }
    ThreadActivity { 0 Running, 1 Stopped, 2 Blocked(call) }
}
