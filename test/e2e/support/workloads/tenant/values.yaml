# The group whose nodes run the webhook's backend.
group: control-plane
