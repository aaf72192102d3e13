//! Missing answers under a mixture of components.

/// Gives each missing answer of `row` its mean, and writes its variance among `variances`, which has
/// a place for each answer. `impute` does the same under one component. Components are added one at
/// a time, so that no large squares cancel.
pub(crate) fn blend<'a>(
    shares: impl IntoIterator<Item = &'a f64>,
    (row, variances): (&mut [f64], &mut [f64]),
    impute: impl Fn(usize, &mut [f64], &mut [f64]),
) {
    let (given, mut own, mut within) = (row.to_vec(), row.to_vec(), vec![0.0; variances.len()]);
    let (missing, mut total) = ((0..within.len()).filter(|&item| given[item].is_nan()), 0.0);
    missing.clone().for_each(|item| (row[item], variances[item]) = (0.0, 0.0));
    for (component, share) in shares.into_iter().enumerate().filter(|(_, share)| **share > 0.0) {
        own.copy_from_slice(&given);
        impute(component, &mut own, &mut within);
        total += share;
        for item in missing.clone() {
            let (part, gap) = (share / total, own[item] - row[item]);
            row[item] += part * gap;
            variances[item] =
                (1.0 - part) * (variances[item] + part * gap * gap) + part * within[item];
        }
    }
}
