"""Find the kinds of customer in a raw export, and sort next month's customers into them."""

from make_customers import make_customers

import kentron

customers, _ = make_customers(2000)
segments = kentron.segment(customers)
print(segments.reason)
print(segments)
segments.save("customer-segments")

newcomers, _ = make_customers(200, seed=1)
labeled = kentron.load("customer-segments").assign(newcomers).to_frame()
print(labeled.select("customer ID", "age", "income", "cluster", "outlier").head())

kentron.plot.profiles(segments).figure.savefig("customer_segments.png")
print("Wrote customer_segments.png and customer-segments/report.html")
