// Linked with --wrap, this frees what readers may still see: torture must notice.
void __wrap_urcu_bp_synchronize_rcu(void);

void __wrap_urcu_bp_synchronize_rcu(void)
{
}
