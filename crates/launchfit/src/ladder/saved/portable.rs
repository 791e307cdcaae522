//! A saved run is made to be shared, so it says where files are relative to its ladder, and not where its author keeps them.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::compile::Code;
use crate::ladder::Ladder;
use crate::ladder::own;

/// Folders that are the same for everyone. The paths in them tell a toolkit's code from the author's.
const SYSTEM: [&str; 4] = ["/usr", "/opt", "/rustc", "/nix"];

/// Each folder of the author's, with a slash after it, and what stands for it. The deepest come first.
pub(crate) struct Portable(Vec<(String, String)>);

impl Portable {
    pub fn new(ladder: &Ladder) -> Self {
        let Some(own) = &ladder.own else { return Self(Vec::new()) };
        let is_own = |folder: &Path| folder.is_absolute() && folder.parent().is_some();
        let above = own.path.ancestors().skip(1).zip(0..).map(|(folder, up)| (folder.to_owned(), "../".repeat(up)));
        let mut folders: Vec<_> = above.chain(env::home_dir().map(|home| (home, "~/".to_owned()))).collect();
        folders.retain(|(folder, name)| {
            is_own(folder) && (name.is_empty() || !SYSTEM.iter().any(|it| folder == Path::new(it)))
        });

        let named =
            ladder.steps.iter().filter_map(|step| step.scan()).flat_map(|module| module.files().collect::<Vec<_>>());
        let flags = ladder.steps.iter().flat_map(|step| &step.build.nvcc);
        let searched = flags.filter_map(|flag| Some(Path::new(&flag[flag.find('/')?..])).filter(|it| it.exists()));
        let inputs = own::inputs(ladder).into_iter().filter_map(|path| path.canonicalize().ok());
        for path in named.map(|(_, path)| PathBuf::from(path)).chain(searched.map(Path::to_owned)).chain(inputs) {
            let is_known = folders.iter().any(|(folder, _)| path.starts_with(folder))
                || SYSTEM.iter().any(|it| path.starts_with(it));
            if let Some(folder) = path.parent().filter(|folder| is_own(folder) && !is_known) {
                folders.push((folder.to_owned(), format!("elsewhere-{}/", folders.len())));
            }
        }
        folders.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.as_os_str().len()));
        Self(folders.into_iter().map(|(folder, name)| (folder.join("").display().to_string(), name)).collect())
    }

    /// `text`, with each path that starts in one of the folders made relative.
    pub fn text(&self, text: &str) -> String {
        let is_in_a_name = |c: char| c.is_alphanumeric() || "_-./~".contains(c);
        let mut parts = text.split('/');
        let mut done = parts.next().unwrap_or_default().to_owned();
        let mut rest = &text[done.len()..];
        while !rest.is_empty() {
            // A relative path that climbs to the root gives as much away.
            let is_start = !done.ends_with(is_in_a_name) || done.ends_with("-I") || done.ends_with("..");
            let known = |(folder, _): &&(String, String)| {
                let after = rest.strip_prefix(&folder[..folder.len() - 1]);
                is_start && after.is_some_and(|after| after.starts_with('/') || !after.starts_with(is_in_a_name))
            };
            match self.0.iter().find(known) {
                Some((folder, name)) => {
                    while let Some(before) = done.strip_suffix("..") {
                        done.truncate(before.strip_suffix('/').unwrap_or(before).len());
                    }
                    let after = rest.strip_prefix(folder.as_str());
                    done += name;
                    done.extend(after.is_none().then_some('.'));
                    rest = after.unwrap_or(&rest[folder.len() - 1..]);
                }
                None => (done, rest) = (done + "/", &rest[1..]),
            }
            let (part, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (done, rest) = (done + part, after);
        }
        done
    }

    /// The same of every key and string, but for the Base64 of cubins.
    pub fn json(&self, value: Value) -> Value {
        let field = |(key, value): (String, Value)| {
            let is_base_64 = key == "cubin" && value.is_string();
            (self.text(&key), if is_base_64 { value } else { self.json(value) })
        };
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => fields.into_iter().map(field).collect(),
            other => other,
        }
    }

    /// Blanks the folders in a cubin's line tables. Nothing in it can move, so each becomes a dot and as many slashes.
    pub fn blank(&self, code: &mut Code) {
        let Code::Cubin(bytes) = code else { return };
        for (folder, _) in &self.0 {
            let folder = folder.trim_end_matches('/').as_bytes();
            for start in 1..bytes.len() {
                let (before, rest) = bytes.split_at_mut(start);
                let is_whole =
                    matches!(rest.get(folder.len()), Some(b'/' | 0)) && !before[start - 1].is_ascii_alphanumeric();
                if is_whole && rest.starts_with(folder) {
                    rest[0] = b'.';
                    rest[1..folder.len()].fill(b'/');
                }
            }
        }
    }
}

/// The way from the saved `run` to its `ladder`, or only that file's name if the way spells out where the ladder is.
pub(super) fn way_to(ladder: &Path, run: &Path) -> PathBuf {
    let folder = run.with_file_name("");
    let common = folder.ancestors().find(|folder| ladder.starts_with(folder)).unwrap_or(&folder);
    let is_above_home = env::home_dir().is_some_and(|home| home != common && home.starts_with(common));
    let way = pathdiff::diff_paths(ladder, &folder).filter(|_| common.parent().is_some() && !is_above_home);
    way.unwrap_or_else(|| ladder.file_name().unwrap_or_default().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_path_is_replaced() {
        let folders = [("/data/jo/blur/", ""), ("/data/jo/", "../"), ("/data/", "../../")];
        let portable = Portable(folders.map(|(folder, name)| (folder.to_owned(), name.to_owned())).into());
        for (text, expected) in [
            (".file 1 \"/data/jo/blur/k.cu\"", ".file 1 \"k.cu\""),
            ("-I/data/jo/inc -I/data/jo/blur", "-I../inc -I."),
            ("../../../data/jo/x.npy", "../x.npy"),
            ("a / b // my/data/jo /database/é/", "a / b // my/data/jo /database/é/"),
        ] {
            assert_eq!(portable.text(text), expected);
        }
        let mut cubin = Code::Cubin(b"\0/data/jo/blur\0k.cu".to_vec());
        portable.blank(&mut cubin);
        assert!(cubin == Code::Cubin(b"\0.////////////\0k.cu".to_vec()));
    }
}
