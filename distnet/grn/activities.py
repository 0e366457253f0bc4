"""The old home of these steps, until the exports have moved."""

from distnet.grn.activity.comparison import compare_activities as compare_activities
from distnet.grn.activity.scores import regulator_activities as regulator_activities
