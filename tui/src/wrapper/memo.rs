//! Lets the wrappers of one build share answers that are slow to get, as files in its folder.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Returns the answer that is stored under `key`, or else computes and stores it.
///
/// No lock is needed: a file that is half written is not valid JSON, so its reader computes too.
pub fn remembered<T: Serialize + DeserializeOwned>(
    folder: &Path,
    key: impl Hash,
    compute: impl FnOnce() -> T,
) -> T {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(key);
    let path = folder.join(format!("memo-{hash:x}.json"));
    let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    stored.unwrap_or_else(|| {
        let answer = compute();
        if let Ok(bytes) = serde_json::to_vec(&answer) {
            let _ = fs::write(path, bytes);
        }
        answer
    })
}
