//! A value that never makes two objects unequal.

/// It tells where an object came from, and not what the object is.
#[derive(Clone, Debug, Default)]
pub struct IgnoredInEq<T>(pub T);

impl<T> PartialEq for IgnoredInEq<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
