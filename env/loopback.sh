# shellcheck shell=bash
# Source this to keep MPICH's sockets on loopback, for ranks that all run on one machine.
export UCX_NET_DEVICES=lo FI_TCP_IFACE=lo FI_SOCKETS_IFACE=lo HYDRA_IFACE=lo
