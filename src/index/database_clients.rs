//! The workloads whose connection pool leads to a database or pooler in the cluster.

use foldhash::HashMap;

use super::links::{Endpoint, Name};
use super::pools::Pool;
use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::Replicas;
use crate::model::id::Id;

pub struct Client<'a> {
    pub id: Id,
    pub pool: Pool<'a>,
    pub replicas: Replicas,
    /// The host or Secret by which it reaches `endpoint`.
    pub by: Name,
    pub endpoint: Endpoint<'a>,
}

impl Client<'_> {
    pub fn demand(&self) -> i128 {
        i128::from(self.pool.size) * i128::from(self.replicas)
    }
}

impl<'a> View<'a> {
    pub fn as_database_client(&self, target: &ScaleTarget<'a>) -> Option<Client<'a>> {
        let pool = self.only_pool(target)?;
        let link = self.database_link(pool.within)?;
        Some(Client {
            id: target.id.clone(),
            replicas: target.most_replicas()?,
            endpoint: self.endpoint(&link, &target.id.namespace)?,
            by: link.name,
            pool,
        })
    }

    /// For a pooler: its database, and the most connections that it opens there.
    pub fn behind_pooler(&self, pooler: Endpoint<'a>) -> Option<(Endpoint<'a>, i64)> {
        let (service, most) = pooler.database?.pools_for.as_ref()?;
        Some((
            self.behind_service(service, &pooler.object.meta.id.namespace)?,
            *most,
        ))
    }

    /// What `client` connects to, and then the database if that is a pooler.
    pub fn endpoints_reached(
        &self,
        client: &Client<'a>,
    ) -> impl Iterator<Item = Endpoint<'a>> + use<'a> {
        let database = self
            .behind_pooler(client.endpoint)
            .map(|(database, _)| database);
        std::iter::once(client.endpoint).chain(database)
    }

    /// Those that reach `endpoint`, directly or through a pooler. The one with the most demand comes last.
    pub fn clients_of(&self, endpoint: Endpoint) -> &[Id] {
        let known = self.database_clients.get_or_init(|| {
            let targets = self.all_scale_targets();
            let mut clients: Vec<_> = targets
                .iter()
                .filter_map(|target| self.as_database_client(target))
                .collect();
            clients.sort_by_key(Client::demand);
            let mut known = HashMap::<Id, Vec<Id>>::default();
            for client in &clients {
                for reached in self.endpoints_reached(client) {
                    known
                        .entry(reached.object.meta.id.clone())
                        .or_default()
                        .push(client.id.clone());
                }
            }
            known
        });
        known
            .get(&endpoint.object.meta.id)
            .map_or(&[], Vec::as_slice)
    }
}
