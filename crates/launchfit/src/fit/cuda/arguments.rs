//! The user's arguments for nvcc, without their inputs, outputs and architectures, which each build sets for itself.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use crate::fit::Error;
use crate::fit::edit::Variant;
use crate::fit::lever::Setting;
use crate::{Arch, Code};

/// Phases, and requests for more files.
const DROPPED: &str = "-c --compile -ptx --ptx -cubin --cubin -fatbin --fatbin -cuda --cuda -E --preprocess -M -MM -MD \
    -MMD -MP --generate-dependencies --generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile \
    -keep --keep -save-temps --save-temps -clean --clean-targets -objtemp -lib --lib -shared --shared -link --link -dlink \
    --device-link -run --run -dryrun --dryrun -dw --device-w -v --verbose -res-usage --resource-usage";
/// Options that take a value, by all their names. The first is the one that is matched.
const VALUED: [&str; 16] = [
    "-o --output-file -odir --output-directory -MF --dependency-output -MT --dependency-target-name -keep-dir --keep-dir \
     -time --time -x --x",
    "-I --include-path",
    "-isystem --system-include",
    "-include --pre-include",
    "-optf --options-file",
    "-arch --gpu-architecture",
    "-code --gpu-code",
    "-gencode --generate-code",
    "-maxrregcount --maxrregcount",
    "-rdc --relocatable-device-code",
    "-Xptxas --ptxas-options",
    "-Xcicc",
    "-Xcompiler --compiler-options",
    "-Xlinker --linker-options",
    "-Xcudafe",
    "-D --define-macro",
];
const INPUT_ENDINGS: [&str; 9] = [".cu", ".cpp", ".cc", ".cxx", ".c", ".o", ".obj", ".a", ".so"];
/// A file of options may name another, or itself.
const MOST_OPTION_FILES: usize = 64;

#[derive(Debug, PartialEq)]
enum Word {
    Plain(String),
    /// An option, and the file or folder that it names, with no links in it.
    Path(&'static str, PathBuf),
    /// It turns optimisation off.
    Debug(String),
    /// `-DNDEBUG`, with any value.
    NoAssertions(String),
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Arguments {
    words: Vec<Word>,
    /// Each piece of code that they build: the architecture that the C++ is compiled for, its form, and that form's own.
    codes: Vec<(Arch, Code, Arch)>,
    cap: Option<u32>,
    is_relocatable: bool,
}

impl Arguments {
    /// Relative paths start from `folder`.
    pub fn parse(words: Vec<String>, folder: &Path) -> Result<Self, Error> {
        let (mut words, mut parsed) = (VecDeque::from(words), Self::default());
        let (mut arch, mut code, mut files) = (None, None, 0);
        while let Some(word) = words.pop_front() {
            let Some((name, value)) = valued(&word, &mut words)? else {
                parsed.add(word)?;
                continue;
            };
            match name {
                "-o" => {}
                "-I" | "-isystem" | "-include" => parsed.words.extend(value.split(',').map(|path| {
                    // A header to include first may be one that is searched for.
                    let found = folder.join(path.trim_matches('"')).canonicalize();
                    found.map_or_else(|_| Word::Plain(format!("{name}={path}")), |path| Word::Path(name, path))
                })),
                "-optf" => {
                    files += 1;
                    for file in value.rsplit(',') {
                        let text = fs::read_to_string(folder.join(file)).ok().filter(|_| files <= MOST_OPTION_FILES);
                        let more = text.and_then(|text| shlex::split(&text));
                        let more = more.ok_or_else(|| Error::Input(format!("cannot read nvcc's options in {file}")))?;
                        more.into_iter().rev().for_each(|word| words.push_front(word));
                    }
                }
                "-arch" => arch = Some(value),
                "-code" => code = Some(value),
                "-gencode" => {
                    let (arch, code) = value.split_once("code=").unwrap_or((&value, ""));
                    parsed.add_codes(arch.trim_start_matches("arch=").trim_end_matches(','), code)?;
                }
                "-maxrregcount" => {
                    let bad = |_| Error::Input(format!("-maxrregcount takes a number, not `{value}`"));
                    parsed.cap = Some(value.parse().map_err(bad)?);
                }
                "-rdc" => parsed.is_relocatable = value == "true",
                "-Xptxas" | "-Xcicc" if value == "-O0" || value == "-g" => {
                    parsed.words.push(Word::Debug(format!("{name}={value}")));
                }
                "-D" if value.starts_with("NDEBUG") => parsed.add(format!("-D{value}"))?,
                _ => parsed.words.extend([name.to_owned(), value].map(Word::Plain)),
            }
        }
        // These stand for whatever GPU is asked about.
        if let Some(arch) = arch.filter(|arch| !["native", "all", "all-major"].contains(&&**arch)) {
            parsed.add_codes(&arch, &code.unwrap_or_else(|| format!("{arch},{}", arch.replace("sm_", "compute_"))))?;
        }
        Ok(parsed)
    }

    fn add(&mut self, word: String) -> Result<(), Error> {
        let is_input = !word.starts_with('-') && INPUT_ENDINGS.iter().any(|ending| word.ends_with(ending));
        match &*word {
            "-G" | "--device-debug" => self.words.push(Word::Debug(word)),
            _ if word.split('=').next() == Some("-DNDEBUG") => self.words.push(Word::NoAssertions(word)),
            "-dc" | "--device-c" => self.is_relocatable = true,
            "-dlto" | "--dlink-time-opt" => return Err(link_time()),
            _ if is_input || DROPPED.split_whitespace().any(|dropped| dropped == word) => {}
            _ => self.words.push(Word::Plain(word)),
        }
        Ok(())
    }

    fn add_codes(&mut self, arch: &str, codes: &str) -> Result<(), Error> {
        let parse =
            |text: &str| text.parse::<Arch>().map_err(|error| Error::Input(format!("in nvcc's arguments, {error}")));
        for code in codes.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|code| !code.is_empty()) {
            if code.starts_with("lto_") {
                return Err(link_time());
            }
            let form = if code.starts_with("compute_") { Code::Ptx } else { Code::Cubin };
            self.codes.push((parse(arch)?, form, parse(code)?));
        }
        Ok(())
    }

    /// The newest architecture that they build for.
    pub fn newest(&self) -> Option<Arch> {
        self.codes.iter().map(|&(_, _, arch)| arch).max()
    }

    /// The argument that builds just what `gpu` would run. PTX is assembled for it, as its driver would do.
    pub fn target(&self, gpu: Arch) -> Option<String> {
        if self.codes.is_empty() {
            return Some(format!("-arch={gpu}"));
        }
        let usable = self.codes.iter().filter_map(|code| Some((code.1.preference(code.2, gpu)?, code)));
        let (_, &(source, form, arch)) = usable.max_by_key(|&(preference, _)| preference)?;
        let arch = if form == Code::Ptx && arch.base() != gpu.base() { gpu } else { arch };
        Some(format!("-gencode=arch={},code={arch}", virtual_name(source)))
    }

    /// The arguments that build all of their code.
    pub fn targets(&self) -> Vec<String> {
        let code = |&(source, form, arch): &(Arch, Code, Arch)| {
            let code = if form == Code::Ptx { virtual_name(arch) } else { arch.to_string() };
            format!("-gencode=arch={},code={code}", virtual_name(source))
        };
        self.codes.iter().map(code).collect()
    }

    /// The architectures that they build machine code for, besides that of `gpu`.
    pub fn others(&self, gpu: Arch) -> BTreeSet<Arch> {
        let built = self.codes.iter().filter(|code| code.1 == Code::Cubin).map(|code| code.2);
        built.filter(|&arch| Code::Cubin.preference(arch, gpu).is_none()).collect()
    }

    /// Whether they make an error of a warning.
    pub fn are_strict(&self) -> bool {
        let is_strict = |word: &str| ["Werror", "-as-error"].iter().any(|part| word.contains(part));
        self.words.iter().any(|word| matches!(word, Word::Plain(word) if is_strict(word)))
    }

    /// The folders that headers are looked for in.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let paths = self.words.iter().filter_map(|word| if let Word::Path(_, path) = word { Some(path) } else { None });
        paths.filter(|path| path.is_dir()).map(PathBuf::as_path)
    }

    pub fn omits_assertions(&self) -> bool {
        self.words.iter().any(|word| matches!(word, Word::NoAssertions(_)))
    }

    pub fn debug_flags(&self) -> Vec<&str> {
        self.words.iter().filter_map(|word| if let Word::Debug(flag) = word { Some(&**flag) } else { None }).collect()
    }

    /// The arguments that build `variant`, with each path `moved`.
    pub fn words(&self, variant: &Variant, moved: &dyn Fn(&Path) -> PathBuf) -> Vec<String> {
        let mut words = self.optimised(variant, moved);
        words.extend(self.debug_flags().into_iter().filter(|_| !variant.has(Setting::Release)).map(str::to_owned));
        words.extend(variant.cap().or(self.cap).map(|cap| format!("-maxrregcount={cap}")));
        words.extend(self.is_relocatable.then(|| "-rdc=true".to_owned()));
        words.extend(variant.has(Setting::Lines).then(|| "-lineinfo".to_owned()));
        words
    }

    /// The same as a step's `build`. The suite takes PTX from nvcc, so it must be told of what ptxas is to do.
    pub fn for_ladder(&self, variant: &Variant, moved: &dyn Fn(&Path) -> PathBuf) -> toml::Table {
        let mut words = self.optimised(variant, moved);
        let specific = self.codes.iter().find(|code| code.0.is_specific());
        words.extend(specific.map(|code| format!("-arch={}", code.0)));
        let mut build = toml::Table::new();
        build.extend((!words.is_empty()).then(|| ("nvcc".to_owned(), words.into())));
        if !self.debug_flags().is_empty() && !variant.has(Setting::Release) {
            build.insert("profile".to_owned(), "debug".into());
        }
        // The suite's cap would override a limit that an option has put in the source, as nvcc's does not.
        let cap = variant.cap().or(self.cap.filter(|_| variant.rewrites.is_empty()));
        build.extend(cap.map(|cap| ("max_registers".to_owned(), cap.into())));
        build
    }

    fn optimised(&self, variant: &Variant, moved: &dyn Fn(&Path) -> PathBuf) -> Vec<String> {
        let words = self.words.iter().flat_map(|word| match word {
            Word::Plain(word) => vec![word.clone()],
            Word::Path(name, path) => vec![(*name).to_owned(), moved(path).to_string_lossy().into_owned()],
            Word::NoAssertions(word) if !variant.has(Setting::Assertions) => vec![word.clone()],
            Word::Debug(_) | Word::NoAssertions(_) => Vec::new(),
        });
        let added = |(_, _, flag, setting, _): (_, _, &str, _, _)| variant.has(setting).then(|| flag.to_owned());
        words.chain(super::removals::FLAGS.into_iter().filter_map(added)).collect()
    }
}

fn virtual_name(arch: Arch) -> String {
    arch.to_string().replace("sm_", "compute_")
}

fn link_time() -> Error {
    Error::Input(
        "with link-time optimisation, registers are allocated only at the link: give the linked file".to_owned(),
    )
}

/// The option that `word` is, and its value: after `=`, joined to `-I`, or the next of `rest`.
fn valued(word: &str, rest: &mut VecDeque<String>) -> Result<Option<(&'static str, String)>, Error> {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let Some(names) = VALUED.iter().find(|names| names.split_whitespace().any(|known| known == name)) else {
        return Ok(word.strip_prefix("-I").map(|path| ("-I", path.to_owned())));
    };
    let value = value.map(str::to_owned).or_else(|| rest.pop_front());
    let value = value.ok_or_else(|| Error::Input(format!("nvcc's {name} needs a value")))?;
    Ok(names.split_whitespace().next().map(|name| (name, value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(shlex::split(line).unwrap(), Path::new("/nowhere")).unwrap()
    }

    #[test]
    fn keeps_what_shapes_the_code() {
        let arguments = parse("-O3 -DN=4 -G -MD -MT k.o -MF k.d -x cu -Xptxas -v --maxrregcount 96 -dc k.cu -o k.o");
        let mut variant = Variant::default();
        let words = |variant: &Variant| arguments.words(variant, &Path::to_owned).join(" ");
        assert_eq!(words(&variant), "-O3 -DN=4 -Xptxas -v -G -maxrregcount=96 -rdc=true");
        variant.settings.extend([Setting::Release, Setting::Cap(64)]);
        assert_eq!(words(&variant), "-O3 -DN=4 -Xptxas -v -maxrregcount=64 -rdc=true");
    }

    #[test]
    fn builds_what_the_gpu_would_load() {
        let arguments = parse("-gencode arch=compute_80,code=sm_80 --generate-code=arch=compute_86,code=[compute_86]");
        let target = |gpu: &str| arguments.target(gpu.parse().unwrap());
        assert_eq!(target("sm_89").unwrap(), "-gencode=arch=compute_80,code=sm_80");
        assert_eq!(target("sm_90").unwrap(), "-gencode=arch=compute_86,code=sm_90");
        assert_eq!(target("sm_75"), None);
        assert_eq!(parse("-arch sm_90a").target(Arch::new(9, 0)).unwrap(), "-gencode=arch=compute_90a,code=sm_90a");
    }
}
