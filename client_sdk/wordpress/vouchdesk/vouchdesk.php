<?php
/**
 * Plugin Name: Vouchdesk
 * Description: Checks uploads with your Vouchdesk server, and holds posts that have flagged media.
 * Version: 0.1.0
 * Requires at least: 6.1
 * Requires PHP: 7.4
 * License: Apache-2.0
 * Update URI: false
 */

namespace Vouchdesk;

defined( 'ABSPATH' ) || exit;

const OVERRULE = 'vouchdesk_overrule';

foreach ( array( 'settings', 'api', 'check', 'background', 'post-media', 'gate', 'library', 'rest' ) as $part ) {
	require_once __DIR__ . "/includes/$part.php";
}

// Editors and admins may overrule, unless a role has been given or denied the right by name.
add_filter(
	'user_has_cap',
	function ( $held ) {
		return $held + array( OVERRULE => ! empty( $held['edit_others_posts'] ) && ! empty( $held['publish_posts'] ) );
	}
);

register_deactivation_hook(
	__FILE__,
	function () {
		array_map( 'wp_unschedule_hook', array( 'vouchdesk_check', 'vouchdesk_sign', 'vouchdesk_review' ) );
	}
);
