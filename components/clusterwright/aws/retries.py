"""How long pulumi-aws retries a call before it reports the error."""

# pulumi-aws retries a lack of capacity and EC2's answer to expired credentials without a word, by default for most of
# an hour. Despite its name, `max_retries` counts attempts. Each pause is twice as long as the last, and the first is 60
# to 120 ms, so ten attempts end in 31 to 62 seconds. After throttling the first pause is 1 to 2 seconds, so a throttled
# call still has at least 6 minutes.
MOST_ATTEMPTS = 10
