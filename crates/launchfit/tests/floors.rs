//! Each module of the library uses only those below it.

use std::fs;
use std::path::Path;

/// From the lowest. The model's types are used through the crate's root.
const FLOORS: [&str; 13] = [
    "ptx", "tools", "read", "file", "load", "capture", "gate", "audit", "inspect", "fit", "diagnose", "watch", "render",
];

fn check(path: &Path, above: &[&str]) {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.for_each(|entry| check(&entry.unwrap().path(), above));
    }
    // A re-export keeps an old path working, and uses nothing.
    let is_code = |line: &&str| !["pub use ", "//"].iter().any(|start| line.trim_start().starts_with(start));
    for line in fs::read_to_string(path).unwrap().lines().filter(is_code) {
        let uses = |module: &&str| line.contains(&format!("crate::{module}::"));
        assert!(!above.iter().any(uses), "{}: {line}", path.display());
    }
}

#[test]
fn no_module_reaches_up() {
    for (height, module) in FLOORS.iter().enumerate() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
        check(&if folder.is_dir() { folder } else { folder.with_extension("rs") }, &FLOORS[height + 1..]);
    }
}
