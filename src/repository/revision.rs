//! An earlier commit of the Git checkout, written into a temporary folder. Git only reads, so the checkout, its index and its refs stay as they are.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;

use super::find::git;
use super::find::listing::GITIGNORE;
use super::find::walk::MANIFESTS;
use super::paths::{destination, git_top, has_extension, real, way_between};
use super::render::scratch::Scratch;

pub struct Revision {
    pub commit: String,
    /// The real path of the checkout.
    top: PathBuf,
    /// That of the working folder.
    here: PathBuf,
    files: Scratch,
}

#[derive(Debug, thiserror::Error)]
pub enum RevisionError {
    #[error("--base needs git, which is not on PATH: install it, or leave --base out")]
    NoGit,
    #[error(
        "--base needs a Git checkout, and the working folder is in none: run it in one, or leave --base out"
    )]
    NoCheckout,
    #[error(
        "Git knows no commit called {0} here: check the name, or fetch it first, as with `git fetch origin main:refs/remotes/origin/main`"
    )]
    Unknown(String),
    #[error(
        "this clone is shallow, and lacks the merge base of HEAD and {0}: run `git fetch --unshallow`, or clone with `fetch-depth: 0` on GitHub and `GIT_DEPTH: 0` on GitLab"
    )]
    Shallow(String),
    #[error("HEAD has no commit in common with {0}: name the branch that this one started from")]
    Unrelated(String),
    #[error("cannot read the base from Git")]
    Unreadable(#[from] io::Error),
}

impl Revision {
    /// The merge base of `reference` and HEAD.
    pub fn base_of(reference: &str) -> Result<Revision, RevisionError> {
        let here = real(Path::new("."));
        if let Err(error) = git::command(&here).arg("--version").output() {
            return Err(match error.kind() {
                ErrorKind::NotFound => RevisionError::NoGit,
                _ => error.into(),
            });
        }
        let top = real(&git_top(&here).ok_or(RevisionError::NoCheckout)?);
        let ask = |arguments: &[&str]| {
            Some(git::run(&top, arguments).trim().to_owned()).filter(|it| !it.is_empty())
        };
        let is_shallow =
            || ask(&["rev-parse", "--is-shallow-repository"]).is_some_and(|it| it == "true");
        let named = ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{reference}^{{commit}}"),
        ]);
        let commit = match named.map(|named| ask(&["merge-base", &named, "HEAD"])) {
            Some(Some(commit)) => commit,
            Some(None) if is_shallow() => return Err(RevisionError::Shallow(reference.into())),
            Some(None) => return Err(RevisionError::Unrelated(reference.into())),
            None if is_shallow() && reference.contains(['^', '~']) => {
                return Err(RevisionError::Shallow(reference.into()));
            }
            None => return Err(RevisionError::Unknown(reference.into())),
        };
        let files = Scratch::new()?;
        let revision = Revision {
            commit,
            top,
            here,
            files,
        };
        revision.write_tree(Path::new(""), &revision.commit)?;
        revision.add_built_dependencies()?;
        // This makes the folder the top of a checkout, from which deployers' paths start.
        std::fs::create_dir_all(revision.files.path().join(".git"))?;
        std::fs::create_dir_all(revision.in_the_copy(&revision.here))?;
        Ok(revision)
    }

    /// `folder` leads from the top to the checkout that has `commit`, which may be a submodule.
    fn write_tree(&self, folder: &Path, commit: &str) -> io::Result<()> {
        let checkout = self.top.join(folder);
        let listed = git::command(&checkout)
            .args(["ls-tree", "-r", "-z", commit])
            .output()?;
        let mut blobs = Vec::new();
        for line in listed
            .stdout
            .split(|byte| *byte == 0)
            .filter(|it| !it.is_empty())
        {
            let tab = line.iter().position(|byte| *byte == b'\t').unwrap_or(0);
            let path = folder.join(OsStr::from_bytes(&line[tab + 1..]));
            let heading = String::from_utf8_lossy(&line[..tab]);
            let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
            match heading.split(' ').collect::<Vec<_>>()[..] {
                // All that is here was committed, so nothing is to be ignored.
                _ if !path.components().all(is_plain) || path.ends_with(GITIGNORE) => {}
                [_, "commit", id] if self.top.join(&path).join(".git").exists() => {
                    self.write_tree(&path, id)?
                }
                [mode, "blob", id] => blobs.push((mode == "120000", path, id.to_owned())),
                _ => {}
            }
        }
        // Links come last, so that no file is written through one.
        blobs.sort_by_key(|(is_a_link, ..)| *is_a_link);
        self.write_blobs(&checkout, &blobs)
    }

    fn write_blobs(&self, checkout: &Path, blobs: &[(bool, PathBuf, String)]) -> io::Result<()> {
        let mut ids = tempfile::tempfile()?;
        ids.write_all(
            String::from_iter(blobs.iter().map(|(.., id)| format!("{id}\n"))).as_bytes(),
        )?;
        ids.rewind()?;
        let mut git = git::command(checkout);
        git.args(["cat-file", "--batch"])
            .stdin(ids)
            .stdout(Stdio::piped());
        let mut child = git.stderr(Stdio::null()).spawn()?;
        let mut output = BufReader::new(child.stdout.take().ok_or(ErrorKind::BrokenPipe)?);
        for (is_a_link, path, _) in blobs {
            let mut heading = String::new();
            output.read_line(&mut heading)?;
            let size = heading
                .split_whitespace()
                .nth(2)
                .and_then(|it| it.parse::<usize>().ok());
            let mut content = match size {
                Some(size) => vec![0; size + 1],
                // A partial clone that is offline lacks large files, such as pictures.
                None if heading.ends_with(" missing\n") && !has_extension(path, MANIFESTS) => {
                    continue;
                }
                None => {
                    return Err(io::Error::other(format!(
                        "this clone lacks {}; run `git fetch --refetch --no-filter`",
                        path.display()
                    )));
                }
            };
            output.read_exact(&mut content)?;
            content.pop();
            if *is_a_link {
                self.files.link(path, OsStr::from_bytes(&content))?;
            } else {
                self.files.write(path, content)?;
            }
        }
        child.wait()?;
        Ok(())
    }

    /// What `helm dependency build` has left is in no commit, and without it every such chart would seem to have changed.
    fn add_built_dependencies(&self) -> io::Result<()> {
        let arguments = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            ":(glob)**/charts/*.tgz",
        ];
        for name in git::run(&self.top, &arguments).split_terminator('\0') {
            let (file, place) = (self.top.join(name), self.files.path().join(name));
            if real(&file) == file && destination(&place) == place {
                self.files.write(name.as_ref(), std::fs::read(file)?)?;
            }
        }
        Ok(())
    }

    fn in_the_copy(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.top)
            .map_or(path.into(), |it| self.files.path().join(it))
    }

    /// Where this revision has what `path` names in the checkout. What lies outside is the same for both.
    pub fn file(&self, path: &Path) -> PathBuf {
        self.in_the_copy(&destination(path))
    }

    /// The same as a path for use [`Self::inside`], spelt as it was where that is possible.
    pub fn path(&self, path: &Path) -> PathBuf {
        match destination(path) {
            outside if !outside.starts_with(&self.top) => outside,
            _ if path.is_relative() => path.into(),
            inside => way_between(&self.here, &inside).into(),
        }
    }

    /// Runs `read` in this revision's working folder, so that files and roots get the names that they have in the checkout.
    pub fn inside<T>(&self, read: impl FnOnce() -> T) -> io::Result<T> {
        std::env::set_current_dir(self.in_the_copy(&self.here))?;
        let result = read();
        std::env::set_current_dir(&self.here)?;
        Ok(result)
    }

    /// The addresses of the checkout's remotes, which the copy lacks.
    pub fn remote_addresses(&self) -> Vec<String> {
        git::remote_addresses(&self.top)
    }
}
