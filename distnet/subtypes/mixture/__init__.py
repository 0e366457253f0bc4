"""The default subtypes: a mixture model of each patient's drivers and burden, fitted by EM."""
