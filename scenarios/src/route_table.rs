//! Selects a service's route from a request's path, in both modes.

use indexmap::IndexSet;
use tipover_vocab::RouteId;
use wildmatch::WildMatch;

use crate::{Scenario, Service};

#[derive(Default)]
pub struct RouteTable {
    /// Every route of the scenario, at the index of its id.
    names: IndexSet<String>,
    patterns: Vec<(WildMatch, RouteId)>,
    /// The service's routes that have no `path`, and so are at `/NAME`.
    default_paths: Vec<RouteId>,
}

impl RouteTable {
    pub fn new(scenario: &Scenario, service: &Service) -> RouteTable {
        let names = scenario.routes().into_iter().map(str::to_owned).collect();
        let mut table = RouteTable { names, ..RouteTable::default() };
        for (name, route) in &service.route {
            let id = table.find_id(name).unwrap_or_default();
            match &route.path {
                Some(path) => table.patterns.push((WildMatch::new(path), id)),
                None => table.default_paths.push(id),
            }
        }
        table
    }

    /// A route's `path` goes before the `named` route, and that before `/NAME`. Returns `None` for
    /// an unknown path, if any route has a `path`.
    pub fn select(&self, path: &str, named: Option<&str>) -> Option<RouteId> {
        let by_pattern =
            self.patterns.iter().find(|(pattern, _)| pattern.matches(path)).map(|(_, id)| *id);
        let by_default_path = || {
            self.find_id(path.trim_matches('/'))
                .filter(|id| self.patterns.is_empty() || self.default_paths.contains(id))
        };
        by_pattern
            .or_else(|| self.find_id(named?))
            .or_else(by_default_path)
            .or(self.patterns.is_empty().then(RouteId::default))
    }

    fn find_id(&self, name: &str) -> Option<RouteId> {
        self.names.get_index_of(name).map(|index| RouteId(index as u16))
    }
}

impl Scenario {
    /// Gives each load that sends a `request.path` the route which that path selects.
    pub(crate) fn select_load_routes(&mut self) {
        self.route_names = self.routes().into_iter().map(str::to_owned).collect();
        for index in 0..self.load.len() {
            let load = &self.load[index];
            let path =
                load.request.as_ref().and_then(|request| request.path.as_ref()?.split('?').next());
            let Some(path) = path.filter(|_| load.observe.is_none()) else { continue };
            let selected =
                RouteTable::new(self, self.callee(&load.to)).select(path, load.route.as_deref());
            if let Some(id) = selected.filter(|id| *id != RouteId::default()) {
                self.load[index].route = Some(self.route_names[id.index()].clone());
            }
        }
    }
}
