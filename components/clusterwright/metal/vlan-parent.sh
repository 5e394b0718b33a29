# Switches off IP on each interface that is named as an argument, if NetworkManager runs it from cloud-init's profile.
# That profile says nothing of IP, which means DHCP. A lease could take over the default route, and if no server
# answers, the profile fails and takes its VLANs down.
command -v nmcli >/dev/null || exit 0
for name in "$@"; do
  profile="cloud-init $name"
  method=$(nmcli -g ipv4.method connection show id "$profile" 2>/dev/null) || continue
  [ "$method" = auto ] || continue
  nmcli connection modify id "$profile" ipv4.method disabled ipv4.dns "" ipv6.method disabled ipv6.dns "" || continue
  nmcli --wait 60 connection up id "$profile"
  # NetworkManager may already have given up on the VLANs.
  nmcli -g NAME connection show | while IFS= read -r other; do
    case "$other" in
      "$profile".*) nmcli --wait 60 connection up id "$other" ;;
    esac
  done
done
exit 0
