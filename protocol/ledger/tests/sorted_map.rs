//! The ledger's ordered map, checked against the standard one.

use std::collections::BTreeMap;

use phasetop_ledger::SortedMap;

#[test]
fn it_agrees_with_the_standard_map_whatever_the_order_of_keys() {
    const KEYS: u64 = 1009;
    let ascending = |step| step % KEYS;
    let descending = |step| KEYS - step % KEYS;
    let scattered = |step| step * step * 31 % KEYS;
    let orders: [fn(u64) -> u64; 3] = [ascending, descending, scattered];
    for key_at in orders {
        let (mut map, mut standard) = (SortedMap::<u64, u64>::default(), BTreeMap::new());
        // The map is filled, thinned, filled again, emptied and filled once more.
        for step in 0..5 * KEYS {
            let key = key_at(step);
            assert_eq!(map.get(&key), standard.get(&key));
            match step / KEYS {
                1 if key % 50 == 0 => {}
                1 | 3 => assert_eq!(map.remove(&key), standard.remove(&key)),
                _ if step % 2 == 0 => {
                    map.insert(key, step);
                    standard.insert(key, step);
                }
                _ => {
                    *map.get_or_default(key) += step;
                    *standard.entry(key).or_default() += step;
                }
            }
            assert_eq!(map.iter().len(), standard.len());
            if step % 16 == 0 {
                assert!(map.iter().eq(&standard));
                assert!(map.keys().rev().eq(standard.keys().rev()));
            }
        }
    }
}
