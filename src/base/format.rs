//! How numbers are spelt.

pub const UNKNOWN: &str = "n/a";

/// `850`, `78K`, `1.2M`, `1.2B`. Halves round to even, and the unit is chosen after rounding.
pub fn tokens(count: u64) -> String {
    let rounded = |step: u64| rounded(count, step);
    let tenths = |step: u64, unit: char| format!("{}.{}{unit}", rounded(step) / 10, rounded(step) % 10);
    match count {
        ..1000 => count.to_string(),
        _ if rounded(1000) < 1000 => format!("{}K", rounded(1000)),
        _ if rounded(100_000) < 10_000 => tenths(100_000, 'M'),
        _ => tenths(100_000_000, 'B'),
    }
}

/// How many steps, with halves rounded to even.
pub fn rounded(count: u64, step: u64) -> u64 {
    let (whole, rest) = (count / step, count % step);
    whole + u64::from(rest * 2 > step || (rest * 2 == step && whole % 2 == 1))
}

/// Nine decimals hide the order in which the parts were added.
pub fn settled(amount: f64) -> f64 {
    (amount * 1e9).round() / 1e9
}

pub fn fixed(amount: f64, decimals: usize) -> String {
    format!("{:.decimals$}", settled(amount))
}

/// `0.04`, `1.9`, `402`, `9.5K`, `1.2M`.
pub fn amount(amount: f64) -> String {
    let amount = settled(amount);
    match amount {
        999_950.0.. => format!("{:.1}M", amount / 1e6),
        999.95.. => format!("{:.1}K", amount / 1e3),
        0.1.. => format!("{amount:.1}").trim_end_matches(".0").to_owned(),
        _ => format!("{amount:.2}"),
    }
}

/// Units such as `$` stand before the number; words stand after it.
pub fn is_prefix(units: &str) -> bool {
    units.starts_with(|first: char| !first.is_alphanumeric())
}

pub fn with_units(number: &str, units: &str) -> String {
    if units.is_empty() || is_prefix(units) { format!("{units}{number}") } else { format!("{number} {units}") }
}

fn whole(seconds: f64) -> u64 {
    seconds as u64
}

/// `HH:MM`, never rounded up.
pub fn clock(seconds: f64) -> String {
    format!("{:02}:{:02}", whole(seconds) / 3600, whole(seconds) / 60 % 60)
}

/// Like [`brief`], but with its seconds for the first ten minutes.
pub fn fine(seconds: f64) -> String {
    match whole(seconds) {
        seconds @ 60..600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => brief(seconds),
    }
}

/// With cents, until they no longer matter.
pub fn money(money: f64) -> String {
    if money < 999.995 { fixed(money, 2) } else { amount(money) }
}

/// The two largest units: `45s`, `12m`, `2h05m`, `3d4h`.
pub fn brief(seconds: f64) -> String {
    match whole(seconds) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

pub fn percent(value: f64, decimals: usize) -> String {
    format!("{value:.decimals$}%")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_round_halves_to_even_before_choosing_the_unit() {
        let counts = [999, 1500, 2500, 999_499, 999_500, 1_250_000, 1_350_000, 999_950_000, u64::MAX];
        assert_eq!(counts.map(tokens), ["999", "2K", "2K", "999K", "1.0M", "1.2M", "1.4M", "1.0B", "18446744073.7B"]);
    }

    #[test]
    fn amounts_follow_their_size() {
        let amounts = [0.0, 0.04, 0.1, 1.95, 1.950_000_000_000_2, 400.0, 999.96, 9500.0, 2e6];
        assert_eq!(amounts.map(amount), ["0.00", "0.04", "0.1", "1.9", "1.9", "400", "1.0K", "9.5K", "2.0M"]);
    }

    #[test]
    fn clocks_never_round_up_or_go_negative() {
        assert_eq!([59.99, 372_359.0, -5.0].map(clock), ["00:00", "103:25", "00:00"]);
    }
}
