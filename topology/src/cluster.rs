//! A modelled service as its callers see it: all its replicas.

use std::cell::RefCell;
use std::rc::Rc;

use tipover_resilience::{Balancer, Loads, Shared, Shedder};
use tipover_scenarios::Scenario;
use tipover_vocab::Context;

use crate::Answer;
use crate::run::Run;
use crate::service::Service;

pub struct Cluster {
    pub replicas: Vec<Service>,
    loads: RefCell<Loads>,
}

impl Cluster {
    pub fn new(run: &Rc<Run>, scenario: &Scenario, name: &str) -> Cluster {
        let count = scenario.service[name].replicas() as usize;
        Cluster {
            replicas: (0..count).map(|index| Service::new(run, name, index)).collect(),
            loads: RefCell::new(Loads::new(count)),
        }
    }

    /// One replica, or all of them.
    pub fn chosen(&self, replica: Option<u32>) -> &[Service] {
        replica.map_or(&self.replicas, |index| std::slice::from_ref(&self.replicas[index as usize]))
    }

    /// Whether no replica is running.
    pub fn is_down(&self) -> bool {
        self.replicas.iter().all(Service::is_down)
    }

    pub fn shedder(&self) -> Shared<Shedder> {
        let shedder = self.replicas[0].shed_with(None);
        self.replicas.iter().for_each(|replica| _ = replica.shed_with(Some(shedder.clone())));
        shedder
    }

    #[inline]
    pub async fn serve(&self, context: Context, balancer: &RefCell<Balancer>) -> Answer {
        let has_choice = self.replicas.len() > 1;
        let mut replica = 0;
        if has_choice {
            replica = balancer.borrow_mut().pick(&self.loads.borrow());
            self.loads.borrow_mut().enter(replica);
        }
        let answer = self.replicas[replica].serve(context).await;
        if has_choice {
            self.loads.borrow_mut().leave(replica);
        }
        answer
    }
}
