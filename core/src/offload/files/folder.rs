//! The folder of saved files, and everything about it that differs by platform.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;

use super::names::PARTIAL;

#[derive(Clone, Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    /// It lies in the temp folder, where another user may have made it first.
    is_default: bool,
}

impl Folder {
    /// The default has a fixed name, so that a turn resumed in another process finds its files.
    pub(crate) fn new(path: Option<PathBuf>) -> Self {
        let is_default = path.is_none();
        let path = path.unwrap_or_else(|| std::env::temp_dir().join(platform::default_name()));
        let in_home = || Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
        let path = path.starts_with("~").then(in_home).flatten().unwrap_or(path);
        Self { path: resolved(&std::path::absolute(&path).unwrap_or(path)), is_default }
    }

    pub(crate) const fn is_default(&self) -> bool {
        self.is_default
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn not_saved(&self, error: &io::Error) -> String {
        format!("could not save in {}: {error}", self.path.display())
    }

    /// A private file that is deleted unless it is given a name.
    pub(crate) fn partial_file(&self) -> io::Result<NamedTempFile> {
        let create = || {
            self.check_private()?;
            tempfile::Builder::new().prefix(PARTIAL.0).suffix(PARTIAL.1).tempfile_in(&self.path)
        };
        create().or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                return Err(error);
            }
            platform::private(DirBuilder::new().recursive(true)).create(&self.path)?;
            create()
        })
    }

    /// The facts of a regular file in the folder, and never of what a link points to.
    pub(crate) fn metadata(&self, name: &str) -> io::Result<Metadata> {
        self.check_private()?;
        regular(fs::symlink_metadata(self.path.join(name))?)
    }

    /// Opens such a file.
    pub(crate) fn open(&self, name: &str) -> io::Result<File> {
        self.metadata(name)?;
        let file = platform::open_without_following(&self.path.join(name))?;
        regular(file.metadata()?).map(|_| file)
    }

    fn check_private(&self) -> io::Result<()> {
        if self.is_default { platform::check_private(&self.path) } else { Ok(()) }
    }
}

fn regular(found: Metadata) -> io::Result<Metadata> {
    if found.is_file() { Ok(found) } else { Err(io::Error::other("it is not a regular file")) }
}

/// `path` without `..`, which a model's tools, and our own reader, take for an escape.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, component| {
        if component == Component::ParentDir {
            resolved = resolved.canonicalize().unwrap_or(resolved);
            resolved.pop();
        } else {
            resolved.push(component);
        }
        resolved
    })
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

    use rustix::fs::{Mode, OFlags};
    use rustix::process::geteuid;

    use super::{DirBuilder, File, Path, fs, io};

    pub(super) fn default_name() -> String {
        format!("turnguard-{}", geteuid().as_raw())
    }

    pub(super) fn private(builder: &mut DirBuilder) -> &mut DirBuilder {
        builder.mode(0o700)
    }

    pub(super) fn check_private(path: &Path) -> io::Result<()> {
        let found = fs::symlink_metadata(path)?;
        if !found.is_dir() || found.uid() != geteuid().as_raw() {
            return Err(io::Error::other("it is a link or another user's; set an output folder"));
        }
        if found.mode() & 0o777 != found.mode() & 0o700 {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        }
        Ok(())
    }

    /// The flags hold even if a link or a pipe was swapped in since the check.
    pub(super) fn open_without_following(path: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
    }
}

/// On Windows the temp folder is the user's own, and new files inherit its access list.
#[cfg(not(unix))]
mod platform {
    use super::{DirBuilder, File, Path, fs, io};

    pub(super) fn default_name() -> String {
        "turnguard".to_owned()
    }

    pub(super) fn private(builder: &mut DirBuilder) -> &mut DirBuilder {
        builder
    }

    pub(super) fn check_private(path: &Path) -> io::Result<()> {
        fs::symlink_metadata(path).map(drop)
    }

    /// Windows changes a file's time only through a handle that may write.
    pub(super) fn open_without_following(path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).open(path).or_else(|_| File::open(path))
    }
}
