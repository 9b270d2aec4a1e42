//! Recognises a workload's database connection pool by the names of its variables.
//!
//! This is a guess, so it denies only where a budget has asked for that with `defaultPerReplica`.

use super::scale_target::ScaleTarget;
use super::variables::{Found, InContainer};
use super::view::View;
use crate::model::amount::{Amount, Variable, is_in_a_variable_name};
use crate::model::pool_names::{
    OVERFLOW, RAILS_PROCESSES, RAILS_THREADS, is_a_pool_size, is_a_redis_pool_size,
};
use crate::model::setting::{Setting, words_of};
use crate::text::Text;

pub struct Pool<'a> {
    /// The connections of one pod.
    pub size: i64,
    /// The variable that sets it, with its field.
    pub name: Text,
    pub found: Found<'a>,
    pub within: InContainer<'a>,
    /// The claim that follows the pool. It is the size itself where that is part of a connection string.
    pub claim: Amount,
}

impl<'a> View<'a> {
    /// `None` unless exactly one is recognised. A pod that is the server has none, and a PgBouncer in it replaces the pool.
    pub fn only_pool(&self, target: &ScaleTarget<'a>) -> Option<Pool<'a>> {
        let (_, pod) = target.template()?;
        if pod.server.is_some() || pod.has_pooler {
            return None;
        }
        let containers = target.containers().into_iter().enumerate();
        let mut pools: Vec<_> = containers
            .flat_map(|(position, within)| self.pools_in(within, position == 0))
            .collect();
        if pools.len() == 1 { pools.pop() } else { None }
    }

    /// `None` unless exactly one is recognised.
    pub fn redis_pool(&self, target: &ScaleTarget<'a>) -> Option<Pool<'a>> {
        let mut pools = Vec::new();
        for (position, within) in target.containers().into_iter().enumerate() {
            for (name, found) in self.visible_variables(within) {
                if let Setting::Number(size @ 1..) = *found.setting
                    && is_a_redis_pool_size(&name)
                {
                    let claim = following(&name, size, within, position == 0);
                    pools.push(Pool {
                        size,
                        name,
                        found,
                        within,
                        claim,
                    });
                }
            }
        }
        if pools.len() == 1 { pools.pop() } else { None }
    }

    fn pools_in(&self, within: InContainer<'a>, is_first: bool) -> Vec<Pool<'a>> {
        let variables = self.visible_variables(within);
        let number = |wanted: &dyn Fn(&str) -> bool| {
            variables
                .iter()
                .find_map(|(name, found)| match found.setting {
                    Setting::Number(number) if wanted(name) => Some((name, *found, *number)),
                    _ => None,
                })
        };
        let follow = |name: &Text, value: i64| following(name, value, within, is_first);

        let mut pools = Vec::new();
        for (name, found) in &variables {
            let (mut size, mut claim) = match found.setting {
                Setting::Number(size @ 1..) if is_a_pool_size(name) => (*size, follow(name, *size)),
                Setting::Connection(connection) => match connection.pool {
                    Some(size @ 1..) => (size, Amount::Number(size)),
                    _ => continue,
                },
                _ => continue,
            };
            let is_its_overflow = |other: &str| {
                other.ends_with(OVERFLOW) && words_of(other).first() == words_of(name).first()
            };
            if let Some((overflow, _, more)) = number(&is_its_overflow) {
                size = size.saturating_add(more);
                claim = Amount::Sum(vec![claim, follow(overflow, more)]);
            }
            pools.push(Pool {
                size,
                name: name.clone(),
                found: *found,
                within,
                claim,
            });
        }
        // Rails falls back on its threads only where nothing else sets the pool. Each of its processes has a pool.
        if pools.is_empty()
            && let Some((name, found, threads @ 1..)) = number(&|name| name == RAILS_THREADS)
        {
            let (mut size, mut claim) = (threads, follow(name, threads));
            if let Some((processes, _, count @ 1..)) = number(&|name| name == RAILS_PROCESSES) {
                size = size.saturating_mul(count);
                claim = Amount::Product(vec![claim, follow(processes, count)]);
            }
            pools.push(Pool {
                size,
                name: name.clone(),
                found,
                within,
                claim,
            });
        }
        pools
    }
}

/// The amount that follows a variable of this container. It is the value itself if no claim could name the variable.
fn following(name: &Text, value: i64, within: InContainer, is_first: bool) -> Amount {
    if !name.chars().all(is_in_a_variable_name) {
        return Amount::Number(value);
    }
    Amount::Variable(Variable {
        name: name.clone(),
        container: (!is_first).then(|| within.container.name.clone()),
    })
}
