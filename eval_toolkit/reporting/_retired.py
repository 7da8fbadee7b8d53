"""The words for the steps that version 0.3.0 stored, and that no result is given any more."""

_OVER_PERIODS = (
    "the wider of a t interval over periods and the equal-weighted cosine interval (Lazarus et al. "
    "2018)"
)
_SHARED_TRAINING = "Nadeau and Bengio's (2003) correction with sources counted in place of rows"
_EXACT_LIMIT = "Clopper and Pearson's (1934) exact limit for a proportion near 0 or 1"

# Each completes "The confidence intervals came from".
RETIRED_METHODS = {
    "class_shares": "the corrected resampled t method (Nadeau and Bengio 2003)",
    "sources_corrected": "a t interval over sources",
    "sources_plain": "a t interval over sources",
    "cosine": _OVER_PERIODS,
    "periods_plain": _OVER_PERIODS,
    "out_of_bag": "Student's t, with the spread of the out-of-bag scores as the standard error",
    "tpr_at_fpr": "the order statistics of the negatives and Wilson's (1927) method",
    "item_t": "a t interval over items (Miller 2024)",
}

# Each stands in a list of what that version applied.
RETIRED_ADJUSTMENTS = {
    "class_shares": "a floor for the variance of the class shares",
    "sources_corrected": _SHARED_TRAINING,
    "shared_sources": _SHARED_TRAINING,
    "sources_plain": "no correction for the training data that folds share",
    "crossed": "a sum in squares of the half-widths along the two axes",
    "mean_near_bound": "the logit or log scale for a mean near a bound",
    "out_of_bag_sources": "degrees of freedom from the number of sources",
    "out_of_bag_logit": "the logit or log scale where that reached further",
    "out_of_bag_root": "the square-root scale for a score near its bound",
    "optimism_span": "a widening to span both the corrected and the out-of-bag score",
    "best": "bootstrap bias correction for choosing the best model (Tsamardinos et al. 2018) with "
    "a widening to span both the corrected and the apparent score",
    "best_logit": "the logit scale where that reached further",
    "rarest_class": "Student's t with degrees of freedom from the rarest class",
    "paired_delong": "Student's t in the paired test of AUCs",
    "across_fits": "DeLong's placement values within each fit",
    "satterthwaite": "fewer degrees of freedom for influential rows (Satterthwaite 1946)",
    "few_rows": "added variance for under ten rows (after Bonett and Price 2012)",
    "rare_classes": "Wilson's (1927) lower limit where that reached further",
    "skew_widened": "Hall's (1992) correction for skewness",
    "exact_low": _EXACT_LIMIT,
    "exact_high": _EXACT_LIMIT,
    "wilson_floor": "Wilson's (1927) interval for independent rows where that reached further",
    "at_bound": "the exact binomial limit for a metric at an end of its range",
    "ece_bias": "a lower limit that allows for the bias of the calibration error",
    "precision_bias": "a lower limit that allows for the bias of average precision",
    "newcombe": "Newcombe's (1998) method of combining two subgroups' intervals",
    "item_clusters": "a jackknife over clusters with Kish's effective degrees of freedom",
    "equal_tasks": "equal weights for fixed tasks",
    "small_task": "fewer degrees of freedom for a very small task",
    "exact_binomial": "Clopper and Pearson's (1934) exact interval for scores with no spread",
    "near_bound": "the exact binomial limit for scores that were nearly all at one bound",
    "sign_test": "the sign test for equal differences",
    "constant_task": "a widening for a task whose scores were all equal",
    "new_source_reml": "a prediction interval that allows for the standard error of τ²",
    "unadjusted": "no adjustment of the differences for multiple comparisons",
}
