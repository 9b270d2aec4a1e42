//! The parameters that a policy can set on a rule.

use crate::model::Seconds;

#[derive(Clone, Copy, Debug)]
pub struct Param<T> {
    pub name: &'static str,
    pub default: T,
    pub doc: &'static str,
}

/// A parameter of any type, as a rule lists it.
#[derive(Debug)]
pub enum AnyParam {
    Switch(Param<bool>),
    Number(Param<i64>),
    /// `None` is unset.
    Duration(Param<Option<Seconds>>),
}

impl AnyParam {
    pub fn name(&self) -> &'static str {
        match self {
            AnyParam::Switch(param) => param.name,
            AnyParam::Number(param) => param.name,
            AnyParam::Duration(param) => param.name,
        }
    }

    pub fn doc(&self) -> &'static str {
        match self {
            AnyParam::Switch(param) => param.doc,
            AnyParam::Number(param) => param.doc,
            AnyParam::Duration(param) => param.doc,
        }
    }
}

/// What a policy sets a parameter to.
#[derive(Clone, Copy, Debug)]
pub enum ParamValue {
    Switch(bool),
    Number(i64),
    Duration(Seconds),
}

/// A type that a parameter can have.
pub trait ParamType: Copy {
    /// `None` if the value is of another type.
    fn from_value(value: ParamValue) -> Option<Self>;
}

impl ParamType for bool {
    fn from_value(value: ParamValue) -> Option<Self> {
        let ParamValue::Switch(on) = value else {
            return None;
        };
        Some(on)
    }
}

impl ParamType for i64 {
    fn from_value(value: ParamValue) -> Option<Self> {
        let ParamValue::Number(number) = value else {
            return None;
        };
        Some(number)
    }
}

impl ParamType for Option<Seconds> {
    fn from_value(value: ParamValue) -> Option<Self> {
        let ParamValue::Duration(seconds) = value else {
            return None;
        };
        Some(Some(seconds))
    }
}
