//! The example's systemd units.

use std::fs;

use crate::harness::checkout;

/// Without `User=`, systemd names a dynamic user after the template, which all instances have in common.
#[test]
fn each_instance_of_the_unit_has_a_user_of_its_own() {
    let unit = fs::read_to_string(checkout("examples/systemd/lockstep@.service")).unwrap();
    let setting = |name: &str| unit.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    assert_eq!(setting("DynamicUser"), Some("yes"));
    assert!(setting("User").is_some_and(|user| user.contains("%i")), "{unit}");
    assert!(setting("Group").is_none_or(|group| group.contains("%i")), "{unit}");
}
