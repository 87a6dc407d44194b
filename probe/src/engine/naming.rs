//! Gives the host the id of a counter, a gauge or a resource.

use phasetop_ledger::name;

use super::hub::{self, Hub};
use super::{headroom, local, state};

/// The default id, which stands for no name, is given where the hub cannot be asked.
pub fn id_of<Id: Default>(
    name: &str,
    find: fn(&mut Hub, &str) -> Option<Id>,
    add: fn(&mut Hub, &str) -> Id,
) -> Id {
    if state::is_forked() || state::has_ended() {
        return Id::default();
    }
    // A name that is known needs no memory, and so no system call to check for room.
    let id = local::inside(|| {
        let known = find(&mut hub::lock(), name);
        known.or_else(|| headroom::check().then(|| add(&mut hub::lock(), &name::bounded(name))))
    });
    id.flatten().unwrap_or_default()
}
