<?php
// Calls to the server.

namespace Vouchdesk;

use WP_Error;

defined( 'ABSPATH' ) || exit;

const ASK_SECONDS            = 5;
const SLOWEST_BYTES_A_SECOND = 1048576;
const NO_CURL                = "Vouchdesk needs PHP's curl extension to send files.";

/** The reply's JSON, or a WP_Error. After one call has gone unanswered, this request makes no more. */
function call( string $method, string $path, float $seconds = 0, array $headers = array() ) {
	static $silence = null;
	if ( $silence ) {
		return $silence;
	}
	$reply = wp_remote_request(
		untrailingslashit( setting( 'url' ) ) . $path,
		array(
			'method'      => $method,
			'timeout'     => ASK_SECONDS + $seconds,
			'redirection' => 0,
			'headers'     => $headers + array( 'Authorization' => 'Bearer ' . setting( 'api_key' ) ),
		)
	);
	if ( is_wp_error( $reply ) ) {
		$silence = new WP_Error( 'unavailable', "The Vouchdesk server does not answer at its HTTP address ({$reply->get_error_message()})." );
		return $silence;
	}
	$status = wp_remote_retrieve_response_code( $reply );
	$body   = json_decode( wp_remote_retrieve_body( $reply ), true );
	if ( $status < 300 && is_array( $body ) ) {
		return $body;
	}
	return new WP_Error( $body['error']['code'] ?? 'unavailable', $body['error']['message'] ?? "The server answered $status, and not as Vouchdesk does." );
}

/** Through curl itself, since WordPress would hold the whole file in memory. */
function submit( string $path, string $kind, string $ticket ) {
	if ( ! is_readable( $path ) ) {
		return new WP_Error( 'unreadable', 'The original upload is not on this machine.' );
	}
	if ( ! function_exists( 'curl_file_create' ) ) {
		return new WP_Error( 'unavailable', NO_CURL );
	}
	$attach = function ( $handle, $options ) use ( $path, $kind, $ticket ) {
		if ( ( $options['headers']['Idempotency-Key'] ?? '' ) === $ticket ) {
			curl_setopt( $handle, CURLOPT_POSTFIELDS, array( 'kind' => $kind, 'file' => curl_file_create( $path, 'application/octet-stream', wp_basename( $path ) ) ) );
		}
	};
	add_action( 'http_api_curl', $attach, 10, 2 );
	$job = call( 'POST', '/v1/jobs', filesize( $path ) / SLOWEST_BYTES_A_SECOND, array( 'Idempotency-Key' => $ticket ) );
	remove_action( 'http_api_curl', $attach );
	return $job;
}
