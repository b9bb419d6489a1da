use tipover_clock::Stream;
use tipover_scenarios::Keys;

/// Draws keys from a Zipf law in constant time, by Hörmann and Derflinger's rejection-inversion.
pub struct KeyDrawer {
    keys: Keys,
    stream: Stream,
    low: f64,
    high: f64,
}

impl KeyDrawer {
    pub fn new(keys: Keys, stream: Stream) -> KeyDrawer {
        let (low, high) =
            (area(keys.zipf, 1.5) - 1.0, area(keys.zipf, f64::from(keys.count) + 0.5));
        KeyDrawer { keys, stream, low, high }
    }

    /// From 0, the most popular.
    pub fn draw(&mut self) -> u32 {
        let (count, zipf) = (f64::from(self.keys.count), self.keys.zipf);
        if zipf == 0.0 {
            return (self.stream.uniform() * count) as u32;
        }
        loop {
            let point = self.low + (self.high - self.low) * self.stream.uniform();
            let x = match 1.0 - zipf {
                0.0 => libm::exp(point),
                power => libm::exp(libm::log1p(point * power) / power),
            };
            let rank = x.round().clamp(1.0, count);
            // The curve is convex, so the upper half of a rank's stretch is always accepted.
            if x >= rank || rank == 1.0 || point >= area(zipf, rank + 0.5) - libm::pow(rank, -zipf)
            {
                return rank as u32 - 1;
            }
        }
    }
}

/// The area under 1 / t^zipf from 1 to x.
fn area(zipf: f64, x: f64) -> f64 {
    match 1.0 - zipf {
        0.0 => libm::log(x),
        power => libm::expm1(power * libm::log(x)) / power,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_comes_as_often_as_the_law_says() {
        for zipf in [0.0, 0.5, 1.0, 2.5] {
            let mut drawer = KeyDrawer::new(Keys { count: 5, zipf }, Stream::new(1, "keys"));
            let mut seen = [0.0; 5];
            (0..400_000).for_each(|_| seen[drawer.draw() as usize] += 1.0 / 400_000.0);
            let weights = [1.0, 2.0, 3.0, 4.0, 5.0].map(|rank| libm::pow(rank, -zipf));
            let law = weights.map(|weight| weight / weights.iter().sum::<f64>());
            assert!(
                seen.iter().zip(law).all(|(seen, law)| (seen - law).abs() < 0.002),
                "{seen:?}, {law:?}"
            );
        }
    }
}
