use crate::{Condition, Metric, Mistake, Quantity, WindowName};

/// A condition on what one part did lately, as guards and stops have.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub part: String,
    pub metric: Metric,
    pub condition: Condition,
}

impl TryFrom<Condition> for Trigger {
    type Error = Mistake;

    fn try_from(condition: Condition) -> Result<Trigger, Mistake> {
        match condition.quantity.clone() {
            Quantity::Metric { part, metric, window: WindowName::Whole } => {
                Ok(Trigger { part, metric, condition })
            }
            Quantity::Metric { .. } => {
                Err("this is judged on the recent past, and takes no window".to_owned().into())
            }
            _ => Err("this is known only once the run has ended".to_owned().into()),
        }
    }
}
