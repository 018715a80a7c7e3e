//! The one place that writes files. No output replaces an input or another output, and none is left half written.
//!
//! Files are told apart by what they are and not by their names, so links and other spellings change nothing.

use super::{input, output, signals};
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use tempfile::TempPath;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Every file that the command has read, with the name that it was read by.
static INPUTS: Mutex<BTreeMap<Identity, String>> = Mutex::new(BTreeMap::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    /// A device and an inode.
    #[cfg(unix)]
    Node(u64, u64),
    Path(PathBuf),
}

impl Identity {
    /// Of a plain file that exists. Devices and pipes hold nothing that could be lost.
    fn of(path: &Path) -> Option<Self> {
        let _metadata = fs::metadata(path).ok().filter(Metadata::is_file)?;
        #[cfg(unix)]
        return {
            use std::os::unix::fs::MetadataExt;
            Some(Self::Node(_metadata.dev(), _metadata.ino()))
        };
        #[cfg(not(unix))]
        fs::canonicalize(path).ok().map(Self::Path)
    }
}

/// Marks a file as an input, which no output may then replace.
pub fn protect(path: &Path) {
    let file = if input::is_standard_stream(path) { Path::new("/dev/stdin") } else { path };
    let entry = Identity::of(file).map(|identity| (identity, input::name(path)));
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).extend(entry);
}

enum Destination {
    StandardOutput,
    StandardError,
    /// A device or a pipe, in whose place a rename would put a plain file.
    Stream,
    /// The file itself, past any symbolic links.
    File(PathBuf),
}

impl Destination {
    fn of(path: &Path) -> io::Result<(Self, Option<Identity>)> {
        let stdout = Path::new("/dev/stdout");
        if input::is_standard_stream(path) {
            return Ok((Self::StandardOutput, Identity::of(stdout).or(Some(Identity::Path(stdout.into())))));
        }
        let identity = Identity::of(path);
        match fs::metadata(path) {
            Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(existing) if !existing.is_file() => Ok((Self::Stream, None)),
            // The shell may have opened these on a log to append to, which must not be replaced.
            Ok(_) if identity == Identity::of(stdout) => Ok((Self::StandardOutput, identity)),
            Ok(_) if identity == Identity::of(Path::new("/dev/stderr")) => Ok((Self::StandardError, identity)),
            Ok(_) => Ok((Self::File(fs::canonicalize(path)?), identity)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let file = new_file(path)?;
                Ok((Self::File(file.clone()), Some(Identity::Path(file))))
            }
            Err(error) => Err(error),
        }
    }
}

/// Where a file that does not exist would be made. Its name may be a link that leads nowhere yet.
fn new_file(path: &Path) -> io::Result<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let last = std::iter::successors(Some(std::path::absolute(path)?), follow).take(MAX_LINKS + 1).last();
    let last = last.filter(|last| !last.to_string_lossy().ends_with(std::path::is_separator));
    match last.as_deref().and_then(|last| last.parent().zip(last.file_name())) {
        Some((folder, name)) => Ok(fs::canonicalize(folder)?.join(name)),
        None => Err(io::ErrorKind::IsADirectory.into()),
    }
}

/// Writes all of a command's outputs. `-` is standard output. If one is refused or cannot be made, no file changes.
pub fn write(outputs: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    let cannot_write = |path: &Path| format!("cannot write {}", path.display());
    let (mut planned, mut taken) = (Vec::new(), BTreeMap::new());
    for (path, contents) in outputs.iter().map(|(path, contents)| (path.as_ref(), contents.as_ref())) {
        let (destination, identity) = Destination::of(path).with_context(|| cannot_write(path))?;
        if let Some(identity) = identity {
            ensure_not_read(path, &identity)?;
            if let Some(other) = taken.insert(identity, path) {
                bail!("the outputs {} and {} are the same file", other.display(), path.display());
            }
        }
        planned.push((path, destination, contents));
    }
    signals::postponed(|| {
        let mut staged = Vec::new();
        for (path, destination, contents) in &planned {
            if let Destination::File(file) = destination {
                staged.push((path, file, stage(file, contents).with_context(|| cannot_write(path))?));
            }
        }
        staged.into_iter().try_for_each(|(path, file, temporary)| {
            temporary.persist(file).map_err(io::Error::from).with_context(|| cannot_write(path))
        })
    })?;
    // These can wait for a reader without end, so signals get through again.
    planned.into_iter().try_for_each(|(path, destination, contents)| match destination {
        Destination::StandardOutput => output::print(contents),
        Destination::StandardError => io::stderr().write_all(contents).with_context(|| cannot_write(path)),
        Destination::Stream => fs::write(path, contents).with_context(|| cannot_write(path)),
        Destination::File(_) => Ok(()),
    })
}

/// [`write`] for files with these names in a folder, which is made if need be.
pub fn write_in(folder: &Path, files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    write(&Vec::from_iter(files.into_iter().map(|(name, contents)| (folder.join(name), contents))))
}

fn ensure_not_read(path: &Path, identity: &Identity) -> Result<()> {
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(name) = inputs.get(identity) else { return Ok(()) };
    let alias = if Path::new(name) == path { String::new() } else { format!(" (it was read as {name})") };
    bail!("{} is an input, so it cannot be an output too{alias}", path.display())
}

/// A temporary file beside `file` that is ready to take its place, with its mode and owner.
fn stage(file: &Path, contents: &[u8]) -> io::Result<TempPath> {
    let folder = file.parent().unwrap_or(file);
    let mut temporary = tempfile::Builder::new().prefix(".qpuc").make_in(folder, |name| File::create_new(name))?;
    if let Ok(old) = fs::metadata(file) {
        // A rename asks only the folder's leave, and would replace a file that is read-only.
        File::options().write(true).open(file)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and others only to a group of their own.
            let _ = fchown(temporary.as_file(), None, Some(old.gid()));
            let _ = fchown(temporary.as_file(), Some(old.uid()), None);
        }
        // Some file systems, such as FAT, fix the mode and refuse to set one.
        if temporary.as_file().metadata()?.permissions() != old.permissions() {
            temporary.as_file().set_permissions(old.permissions())?;
        }
    }
    temporary.as_file_mut().write_all(contents)?;
    Ok(temporary.into_temp_path())
}
