//! What differs by platform about the folder of saved files.

pub(super) use os::{check_private, default_name, make_private, open_without_following};

#[cfg(unix)]
mod os {
    use std::fs::{self, DirBuilder, File};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    use std::path::Path;

    use rustix::fs::{Mode, OFlags};
    use rustix::process::geteuid;

    pub(crate) fn default_name() -> String {
        format!("turnguard-{}", geteuid().as_raw())
    }

    pub(crate) fn make_private(path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    pub(crate) fn check_private(path: &Path) -> io::Result<()> {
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
    pub(crate) fn open_without_following(path: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
    }
}

/// On Windows the temp folder is the user's own, and new files inherit its access list.
#[cfg(not(unix))]
mod os {
    use std::fs::{self, File};
    use std::io;
    use std::path::Path;

    pub(crate) fn default_name() -> String {
        "turnguard".to_owned()
    }

    pub(crate) fn make_private(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    pub(crate) fn check_private(path: &Path) -> io::Result<()> {
        fs::symlink_metadata(path).map(drop)
    }

    /// Windows changes a file's time only through a handle that may write.
    pub(crate) fn open_without_following(path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).open(path).or_else(|_| File::open(path))
    }
}
